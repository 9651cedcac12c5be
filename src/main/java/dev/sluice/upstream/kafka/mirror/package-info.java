/**
 * Reads a Kafka topic for a mirror, as a consumer with {@code read_committed} would, and detects when the checkpoint
 * may have missed a delete. A mirror holds at most one fetch response for each broker, reserved from the memory budget.
 * It decompresses one record at a time, so the size of a page does not depend on how well a batch was compressed.
 */
@NullMarked
package dev.sluice.upstream.kafka.mirror;

import org.jspecify.annotations.NullMarked;
