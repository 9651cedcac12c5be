/**
 * Sluice's Kafka producer. It turns outbound batches into compressed record batches in one pass, and decides about
 * leaders, sequence numbers, epochs, resends and transactions.
 *
 * <ul>
 *   <li>A record batch whose outcome is unknown is kept, and sent again with the same bytes and sequence numbers, even
 *       by a later session. The broker then recognizes a duplicate.
 *   <li>A sequence number is never used for two different batches. After a batch is discarded, its partition goes on
 *       with a new epoch.
 *   <li>A partition has at most five unacknowledged batches, which is how many the broker remembers. It has only one
 *       while the broker may not know this producer, because the broker would then accept any sequence number.
 *   <li>A message is skipped only if the broker has stored it, or if it is marked as a dead letter.
 * </ul>
 *
 * <p>Only {@code KafkaProducerSession} has a thread and does I/O. The other classes are confined to that thread, and
 * use a {@link dev.sluice.upstream.kafka.network.Transport} and a {@code ProducerStore}, so that a simulation can drive
 * them.
 */
@NullMarked
package dev.sluice.upstream.kafka.produce;

import org.jspecify.annotations.NullMarked;
