package dev.sluice.upstream.kafka.mirror;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The end of a topic at one moment, by partition.
 *
 * @param offsets see {@link LogOffsets#ends}
 * @param stableOffsets see {@link LogOffsets#stableEnds}
 */
record TopicEnd(Map<Integer, Long> offsets, Map<Integer, Long> stableOffsets) {
    static final TopicEnd UNKNOWN = new TopicEnd(Map.of(), Map.of());

    /** Asks about open transactions only if the checkpoint is not at the end, so that an idle mirror sends less. */
    static TopicEnd find(LogOffsets log, TopicCheckpoint checkpoint) throws InterruptedException {
        Map<Integer, Long> offsets = log.ends();
        TopicEnd end = new TopicEnd(offsets, offsets);
        return end.isReachedBy(checkpoint) ? end : new TopicEnd(offsets, log.stableEnds());
    }

    boolean isReachedBy(TopicCheckpoint checkpoint) {
        return offsets.entrySet().stream().allMatch(end -> checkpoint.offset(end.getKey()) >= end.getValue());
    }

    /** Returns whether the checkpoint has read further than some partition now reaches. */
    boolean isBefore(TopicCheckpoint checkpoint) {
        return checkpoint.offsets.entrySet().stream()
                .anyMatch(read -> offsets.getOrDefault(read.getKey(), 0L) < read.getValue());
    }

    /** Describes the open transaction that keeps the checkpoint from this end, if there is one. */
    @Nullable
    String blockingTransaction(TopicCheckpoint checkpoint) {
        return offsets.keySet().stream()
                .filter(partition -> checkpoint.offset(partition) < offsets.getOrDefault(partition, 0L)
                        && checkpoint.offset(partition) == stableOffsets.getOrDefault(partition, -1L))
                .findFirst()
                .map(partition -> "a producer's open transaction at offset " + checkpoint.offset(partition)
                        + " of partition " + partition + " hides the records after it")
                .orElse(null);
    }
}
