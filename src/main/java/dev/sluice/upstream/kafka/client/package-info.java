/** The configuration of Kafka's clients and the meaning of their errors, for all parts of the connector. */
@NullMarked
package dev.sluice.upstream.kafka.client;

import org.jspecify.annotations.NullMarked;
