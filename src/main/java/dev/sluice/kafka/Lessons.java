package dev.sluice.kafka;

import dev.sluice.store.Clocks;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** What connections have found out about a cluster where its topics' rules said nothing. */
final class Lessons {
    private static final int SMALLEST_BATCH_BYTES = 512;

    private static final long MAX_TRUSTED_AHEAD_MILLIS = TimeUnit.DAYS.toMillis(1);
    private static final long UNKNOWN = Long.MIN_VALUE / 2;
    private static final long DISPROVED = UNKNOWN + 1;

    /** The broker's clock is at least so far ahead of the store's elapsed time. */
    private final AtomicLong leastOffset = new AtomicLong(UNKNOWN);

    /** The same by another's record, which may predate the topic's limit. So only a topic with a limit tries it. */
    private final AtomicLong hintedOffset = new AtomicLong(UNKNOWN);

    private final Map<String, Long> retimeBefore = new ConcurrentHashMap<>();
    private volatile int guessedBatchBytes = TopicRules.ASSUMED.maxBatchBytes();

    void timestampRefused(String topic, long position) {
        retimeBefore.merge(topic, position + 1, Math::max);
    }

    /** The position before which all timestamps are to be replaced, since the broker refused some. */
    long retimeBefore(String topic) {
        return retimeBefore.getOrDefault(topic, 0L);
    }

    /** A broker that refuses records from the future shows, by one that it has taken, how late it is at least. */
    void timestampTaken(long timestamp, TopicRules rules, Clocks.Now now) {
        raise(leastOffset, timestamp, rules, now);
    }

    void timestampFound(long timestamp, TopicRules rules, Clocks.Now now) {
        raise(hintedOffset, timestamp, rules, now);
    }

    void hintRefused() {
        hintedOffset.set(DISPROVED);
    }

    private static void raise(AtomicLong offset, long timestamp, TopicRules rules, Clocks.Now now) {
        if (timestamp > 0 && showsTheTime(rules)) {
            offset.accumulateAndGet(timestamp - 2 * rules.maxAheadMillis() - now.elapsed(), Math::max);
        }
    }

    /** Whether the time is unknown, and a record of a topic with these rules would tell. */
    boolean canLearnTheTime(TopicRules rules) {
        return leastOffset.get() == UNKNOWN && hintedOffset.get() == UNKNOWN && showsTheTime(rules);
    }

    private static boolean showsTheTime(TopicRules rules) {
        return rules.known() && rules.maxAheadMillis() <= MAX_TRUSTED_AHEAD_MILLIS;
    }

    /** The device's time, unless that is known to be behind. Records stamped with it would be deleted early. */
    long presentTime(Clocks.Now now) {
        return Math.max(now.wall(), now.elapsed() + leastOffset.get());
    }

    /** The present time by a hint, or a time long past if there is none for such a topic. */
    long hintedTime(TopicRules rules, Clocks.Now now) {
        return showsTheTime(rules) ? now.elapsed() + hintedOffset.get() : UNKNOWN;
    }

    void batchesTooLarge(int batchBytes) {
        guessedBatchBytes = Math.max(SMALLEST_BATCH_BYTES, Math.min(guessedBatchBytes, batchBytes) / 4);
    }

    int maxBatchBytes(TopicRules rules) {
        return rules.known() ? rules.maxBatchBytes() : guessedBatchBytes;
    }
}
