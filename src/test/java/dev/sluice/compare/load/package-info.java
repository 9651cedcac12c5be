/** Workloads, and the clients that send them. Bytes and connections are prepared before the measurement starts. */
package dev.sluice.compare.load;
