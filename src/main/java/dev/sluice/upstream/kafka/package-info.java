/**
 * The connector for Kafka, over the stock producer.
 *
 * <p>The producer is told never to give up on a record, and is closed at its first error. Either way no later record
 * can be stored in place of an earlier one.
 */
@NullMarked
package dev.sluice.upstream.kafka;

import org.jspecify.annotations.NullMarked;
