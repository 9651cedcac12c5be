/**
 * The connector for Pulsar, over the stock client.
 *
 * <p>A broker that de-duplicates acknowledges what it drops, so a wrong sequence id is silent loss. Hence:
 *
 * <ul>
 *   <li>A message's sequence id is its position in the log, and each partition has a producer of its own.
 *   <li>The producer's name holds the run that accepted the message. A wiped, restored or cloned store repeats
 *       positions, but never under the same name.
 *   <li>The name also holds the route, which is stored, so that a resend goes where the first try went.
 *   <li>What the broker already has is skipped, so that no batch straddles its mark.
 *   <li>No send times out, and nothing is sent behind a batch that the broker might refuse for its size.
 * </ul>
 */
@NullMarked
package dev.sluice.pulsar;

import org.jspecify.annotations.NullMarked;
