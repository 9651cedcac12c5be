/** Reads a Kafka topic for a mirror, and detects when the checkpoint may have missed a delete. */
@NullMarked
package dev.sluice.upstream.kafka.mirror;

import org.jspecify.annotations.NullMarked;
