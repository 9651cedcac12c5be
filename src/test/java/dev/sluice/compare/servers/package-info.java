/** The servers that a trial starts: the agent, the other products, the brokers, and the bare baselines. */
package dev.sluice.compare.servers;
