/** The parts of Kafka's format and conventions that the Kafka listener and the Kafka connector must agree on. */
@NullMarked
package dev.sluice.kafka;

import org.jspecify.annotations.NullMarked;
