/**
 * Forwards stored messages to the clusters.
 *
 * <p>A lane is one topic on its way to one cluster. Each cluster has one {@link dev.sluice.forward.ClusterForwarder}
 * thread, which reads batches from the lanes and emits them to the cluster's connector, as far as the connector has
 * requested them. An ack moves the lane's cursor. A nack or a timeout closes the connection, which stops all later
 * batches, and the lanes rewind to their last acks.
 *
 * <p>All decisions are in {@link dev.sluice.forward.Dispatcher}, which does no I/O and reads no clock of its own, so
 * that a simulation can drive it.
 */
@NullMarked
package dev.sluice.forward;

import org.jspecify.annotations.NullMarked;
