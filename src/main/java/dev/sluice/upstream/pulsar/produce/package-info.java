/**
 * Forwards to Pulsar. Stored messages are encoded straight into the broker's batches, without an object for each
 * message.
 *
 * <p>A broker that de-duplicates keeps one last sequence id for each producer name and partition, and acknowledges what
 * it drops. A wrong sequence id therefore means silent loss, which these rules prevent:
 *
 * <ul>
 *   <li>A message's sequence id is its position in the log, and each partition has its own producer.
 *   <li>The producer's name contains the id of the run that accepted the message. A wiped, restored or cloned store
 *       repeats positions, but never under the same name.
 *   <li>The name also contains the route, which is stored, so that a resend goes to the same partition.
 *   <li>The broker judges a batch by its first id, so no batch straddles the last sequence id.
 *   <li>The last sequence id says what the broker has received, not what it has stored. Messages that it covers are
 *       skipped only after a <em>proof</em>: the last of them is sent again, and the broker drops it as a duplicate.
 *   <li>A broker can refuse a batch and store the next, which would leave a <em>gap</em> below the last sequence id. A
 *       {@link dev.sluice.upstream.pulsar.produce.Fence} between the two prevents that. If a fence has been stored, or
 *       batches have gone without fences, the producers get new names and send again.
 * </ul>
 *
 * <p>{@link dev.sluice.upstream.pulsar.produce.TopicWriter} makes all decisions for one topic. It reaches the network,
 * the store and the clocks only through {@link dev.sluice.upstream.pulsar.produce.TopicIo}, so that a simulation can
 * drive it.
 */
@NullMarked
package dev.sluice.upstream.pulsar.produce;

import org.jspecify.annotations.NullMarked;
