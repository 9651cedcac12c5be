package dev.sluice.upstream.kafka.produce;

import org.jspecify.annotations.Nullable;

/** How batches get their producer id and when they count as delivered: idempotently, or in transactions. */
sealed interface Delivery permits IdempotentDelivery, TransactionManager {
    /** Does the work that is due. It runs after the topics' turns, and before requests are sent. */
    default void step() {}

    /**
     * Returns whether the lane's messages may be encoded. If not, all topics are woken when that may have changed.
     *
     * @throws UpstreamException if the lane's topic cannot wait for that
     */
    boolean isReady(String localTopic);

    /** Returns whether more of the topic's batches may be encoded. If not, it is woken when that may have changed. */
    boolean hasRoom(TopicProducer topic);

    /** Returns the position before which an earlier transaction has committed all of the lane's messages. */
    default long committedBefore(String localTopic) {
        return 0;
    }

    /** Adds a pending batch that has been encoded to the next transaction, and returns that transaction's number. */
    default long enlist(TopicProducer topic, PendingBatch batch) {
        return 0;
    }

    /** Returns whether the batch may be sent now, and gives it its header if it has none. */
    boolean prepare(TopicBuffer topic, PartitionQueue partition, ProducerBatch batch);

    /** Returns whether a pending batch that the broker has stored may be acknowledged. */
    default boolean isCommitted(PendingBatch batch) {
        return true;
    }

    /** Called when some of a topic's encoded batches have been discarded or nacked. */
    default void batchesDropped(TopicProducer topic) {}

    /** Called when a broker no longer accepts the producer's id or epoch. */
    void fenced();

    default @Nullable String transactionalId() {
        return null;
    }
}
