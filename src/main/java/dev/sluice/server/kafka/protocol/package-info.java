/**
 * Kafka's frames, requests, responses and errors, for all of the listener's handlers.
 *
 * <p>No length or count that a client sends is trusted. A request larger than 16 KiB is read only once {@code
 * RequestMemoryPool} has reserved memory for it, and parsing creates a bounded number of objects.
 *
 * <p>A handler fails in one of two ways. An {@code ApiErrorException} becomes an error code in the response, and an
 * {@code InvalidRequestException} closes the connection. The classes with state are confined to the listener's event
 * loop.
 */
@NullMarked
package dev.sluice.server.kafka.protocol;

import org.jspecify.annotations.NullMarked;
