package dev.sluice.kafka;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What failed connections have found out about a cluster's topics where their rules said nothing. */
final class Lessons {
    private static final int SMALLEST_BATCH_BYTES = 512;

    private final Map<String, Long> retimeBefore = new ConcurrentHashMap<>();
    private volatile int guessedBatchBytes = TopicRules.ASSUMED.maxBatchBytes();

    void timestampRefused(String topic, long position) {
        retimeBefore.merge(topic, position + 1, Math::max);
    }

    /** The position before which all timestamps are to be replaced, since the broker refused some. */
    long retimeBefore(String topic) {
        return retimeBefore.getOrDefault(topic, 0L);
    }

    void batchesTooLarge(int batchBytes) {
        guessedBatchBytes = Math.max(SMALLEST_BATCH_BYTES, Math.min(guessedBatchBytes, batchBytes) / 4);
    }

    int maxBatchBytes(TopicRules rules) {
        return rules.known() ? rules.maxBatchBytes() : guessedBatchBytes;
    }
}
