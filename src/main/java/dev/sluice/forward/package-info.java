/**
 * Gets what is stored to the clusters.
 *
 * <p>A lane is one topic on its way to one cluster. One {@link dev.sluice.forward.ClusterForwarder} thread for each cluster
 * cuts lanes into parcels and hands each, as a Reactive Messaging message, to that cluster's connector. An ack moves
 * the lane's cursor. A parcel's nack or a silence closes the connection, which stops everything behind it, and the
 * lanes rewind.
 *
 * <p>All decisions are in {@link dev.sluice.forward.Dispatcher}, which does no I/O and is told the time, so that a
 * simulation can drive it.
 */
@NullMarked
package dev.sluice.forward;

import org.jspecify.annotations.NullMarked;
