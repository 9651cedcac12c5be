/**
 * A Kafka cluster of one broker, as far as a producer can tell.
 *
 * <p>A {@code Connection} cuts its bytes into {@code Frames}, its {@code Conversation} hands each request to the class
 * that serves it, and the replies go back in order. All of that happens on one event loop, so no more than one batch
 * is ever decompressed at a time, and a request is read only once {@code Memory} has room for it.
 *
 * <p>Whatever must be remembered is in the store alone. {@code Producers} and {@code Transaction} read and change it
 * on the writer's thread, in the commit that stores the records, so that a crash cannot part the two.
 */
@NullMarked
package dev.sluice.server.kafka;

import org.jspecify.annotations.NullMarked;
