package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.upstream.pulsar.client.ProducerHandle;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A {@link TopicWriter}'s only access to the cluster, the store and the clocks. No call blocks on the network. Tasks
 * run and futures complete on the writer's thread.
 */
interface TopicIo {
    /** Returns a monotonic time in milliseconds. */
    long now();

    long wallClock();

    MemoryBudget memory();

    /** Runs the task later, and never inside this call. */
    void schedule(long delayMillis, Runnable task);

    /** Returns the number of partitions, or 0 if the topic is not partitioned. */
    CompletableFuture<Integer> partitionCount();

    /**
     * Registers a KeyValue schema, unless the topic has a schema. Once a topic without a schema holds messages, the
     * broker refuses consumers that have a schema.
     */
    CompletableFuture<?> ensureSchema(Route route, KeyValueEncodingType encoding);

    /** Returns the producer name for the messages that were accepted during a run of the agent. */
    String producerName(Route route, long runId);

    ProducerHandle openProducer(Route route, int partition, String name);

    /** Completes once the brokers have read all that was sent before, or their connections have ended. */
    CompletableFuture<?> ping();

    /** Stops all topics of the session, after a failure that concerns the whole cluster. */
    void stopSession();

    /** Returns the lane's synced cursor. */
    long cursor();

    long logEnd();

    /** Returns a named piece of the topic's connector state. */
    byte @Nullable [] state(String name);

    CompletableFuture<?> saveState(String name, byte[] content);

    CompletableFuture<?> markDeadLetter(long position, String reason);
}
