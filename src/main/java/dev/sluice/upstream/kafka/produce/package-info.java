/**
 * Sends batches to Kafka with the stock producer.
 *
 * <p>The producer is configured to retry each record forever, and is closed at its first error. In both cases, no later
 * record can be stored ahead of an earlier one.
 */
@NullMarked
package dev.sluice.upstream.kafka.produce;

import org.jspecify.annotations.NullMarked;
