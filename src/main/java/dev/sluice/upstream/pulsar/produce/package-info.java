/**
 * Sends batches to Pulsar with the stock producer.
 *
 * <p>A broker that de-duplicates acknowledges the messages that it drops, so a wrong sequence id means silent loss.
 * Therefore:
 *
 * <ul>
 *   <li>A message's sequence id is its position in the log, and each partition has its own producer.
 *   <li>The producer's name contains the id of the run that accepted the message. A wiped, restored or cloned store
 *       repeats positions, but never under the same name.
 *   <li>The name also contains the route, which is stored, so that a resend goes to the same partition.
 *   <li>Messages that the broker already has are skipped, so that no batch straddles its last sequence id.
 *   <li>No send times out, and nothing is sent behind a batch that the broker might refuse for its size.
 * </ul>
 */
@NullMarked
package dev.sluice.upstream.pulsar.produce;

import org.jspecify.annotations.NullMarked;
