/** The client settings, the codec in use and the meaning of Kafka's errors, for all parts of the connector. */
@NullMarked
package dev.sluice.upstream.kafka.client;

import org.jspecify.annotations.NullMarked;
