package dev.sluice.upstream.kafka.produce;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/** One transaction: the pending batches that it covers, and how far its requests have got. */
final class Transaction {
    final long number;
    final Set<TopicProducer> topics = new LinkedHashSet<>();

    /** For each local topic, the position after its last message in this transaction. */
    final Map<String, Long> ends = new HashMap<>();

    /** The partitions that the coordinator has added, or has been asked to add. */
    final Set<TopicPartition> requestedPartitions = new HashSet<>();

    final Set<TopicPartition> addedPartitions = new HashSet<>();
    final List<TopicPartition> partitionsToAdd = new ArrayList<>();
    long windowBytes;

    /** When the first request of the transaction was made. Until then it waits for the previous one to commit. */
    OptionalLong begunAt = OptionalLong.empty();

    boolean addingPartitions;
    boolean offsetCommitted;
    boolean committing;

    Transaction(long number) {
        this.number = number;
    }

    boolean isEmpty() {
        return ends.isEmpty();
    }

    void add(TopicProducer topic, PendingBatch batch) {
        topics.add(topic);
        ends.put(batch.lane.localTopic, batch.payload().end());
        windowBytes += batch.payload().windowBytes();
    }

    /** Returns whether the broker has stored all of the transaction's records. */
    boolean isFlushed() {
        return topics.stream().allMatch(topic -> topic.hasFlushed(number));
    }
}
