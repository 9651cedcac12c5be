/**
 * The agent's status. {@code Monitor} reads the other packages' state into an {@code AgentStatus} record. The JSON, the
 * metrics, the summary that is published upstream and the terminal's view are all derived from that record.
 *
 * <p>Only {@code StatusJson} knows the JSON names. Taking a status writes nothing, and works while the store is full,
 * failed or damaged. Rates and history are kept in memory, and start anew with the agent.
 */
@NullMarked
package dev.sluice.monitor;

import org.jspecify.annotations.NullMarked;
