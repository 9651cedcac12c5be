package dev.sluice.upstream.kafka.produce;

import dev.sluice.store.log.StoreClock;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Estimates of a cluster's clock and batch size limit, learned from its responses and shared by its sessions. */
final class BrokerEstimates {
    private static final int SMALLEST_BATCH_BYTES = 512;

    private static final long MAX_TRUSTED_AHEAD_MILLIS = TimeUnit.DAYS.toMillis(1);
    private static final long UNKNOWN = Long.MIN_VALUE / 2;
    private static final long DISPROVED = UNKNOWN + 1;

    /** A lower bound on the broker's clock, as an offset from the store's elapsed time. */
    private final AtomicLong minClockOffset = new AtomicLong(UNKNOWN);

    /**
     * The same bound, from another producer's newest timestamp. Not verified: that record may predate the topic's limit
     * on timestamps. So only topics that have such a limit use this bound.
     */
    private final AtomicLong hintedClockOffset = new AtomicLong(UNKNOWN);

    private final Map<String, Long> retimeBefore = new ConcurrentHashMap<>();
    private volatile int guessedBatchBytes = TopicRules.ASSUMED.maxBatchBytes();

    void timestampRefused(String topic, long position) {
        retimeBefore.merge(topic, position + 1, Math::max);
    }

    /** Returns the position before which all timestamps must be replaced, because the broker refused some. */
    long retimeBefore(String topic) {
        return retimeBefore.getOrDefault(topic, 0L);
    }

    /** If the broker refuses future timestamps, an accepted timestamp gives a lower bound on its clock. */
    void timestampAccepted(long timestamp, TopicRules rules, StoreClock.Reading now) {
        raise(minClockOffset, timestamp, rules, now);
    }

    void timestampFound(long timestamp, TopicRules rules, StoreClock.Reading now) {
        raise(hintedClockOffset, timestamp, rules, now);
    }

    void hintRefused() {
        hintedClockOffset.set(DISPROVED);
    }

    private static void raise(AtomicLong offset, long timestamp, TopicRules rules, StoreClock.Reading now) {
        if (timestamp > 0 && boundsBrokerClock(rules)) {
            offset.accumulateAndGet(timestamp - 2 * rules.maxAheadMillis() - now.elapsed(), Math::max);
        }
    }

    /** Returns whether the broker's clock is unknown and a record of a topic with these rules would bound it. */
    boolean needsClockHint(TopicRules rules) {
        return minClockOffset.get() == UNKNOWN && hintedClockOffset.get() == UNKNOWN && boundsBrokerClock(rules);
    }

    private static boolean boundsBrokerClock(TopicRules rules) {
        return rules.known() && rules.maxAheadMillis() <= MAX_TRUSTED_AHEAD_MILLIS;
    }

    /**
     * Returns the device's time, or the broker's if the device is known to be behind. Records with too old a timestamp
     * would be deleted early.
     */
    long currentTime(StoreClock.Reading now) {
        return Math.max(now.wall(), now.elapsed() + minClockOffset.get());
    }

    /**
     * Returns the current time according to the unverified bound, or a time far in the past if that bound does not
     * apply.
     */
    long hintedTime(TopicRules rules, StoreClock.Reading now) {
        return boundsBrokerClock(rules) ? now.elapsed() + hintedClockOffset.get() : UNKNOWN;
    }

    void batchesTooLarge(int batchBytes) {
        guessedBatchBytes = Math.max(SMALLEST_BATCH_BYTES, Math.min(guessedBatchBytes, batchBytes) / 4);
    }

    int maxBatchBytes(TopicRules rules) {
        return rules.known() ? rules.maxBatchBytes() : guessedBatchBytes;
    }
}
