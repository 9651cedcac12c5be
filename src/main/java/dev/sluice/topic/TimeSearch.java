package dev.sluice.topic;

import dev.sluice.runtime.TimeSource;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicState;
import org.jspecify.annotations.Nullable;

/**
 * Finds the position in a topic's log at which a time begins.
 *
 * <p>A message's time is its publish time, unless that is impossible because the clock was unset or ahead. It is then
 * estimated from the store's elapsed time, which never steps. Publish times are not in order, since clocks step and
 * delayed messages keep theirs. Elapsed times are, and no message is younger than its elapsed time says. So a binary
 * search rules out all that is certainly older, and only what was stored around a downtime must be read.
 */
final class TimeSearch {
    /** How far the wall clock may drift ahead of the elapsed time, before it counts as having been wrong. */
    private static final long MAX_DRIFT_MILLIS = 5_000;

    private final Store store;
    private final TopicState topic;
    private final StoreClock.Reading now;
    private final long time;

    /** The position after the last message that is known to be older than the time. */
    private long olderEnd;

    /** The first batch whose publish time is possible and not older than the time. */
    private @Nullable Batch firstYounger;

    private TimeSearch(Store store, TopicState topic, Moment moment) {
        this.store = store;
        this.topic = topic;
        this.now = store.clock().now();
        this.time = moment.epochMillis(now.wall());
    }

    /** Returns the position of the first stored message that is not older than the moment, or the end of the log. */
    static long positionAt(Store store, TopicState topic, Moment moment) {
        return new TimeSearch(store, topic, moment).search();
    }

    private long search() {
        olderEnd = firstAppendedSince(now.elapsed() - (now.wall() - time) - MAX_DRIFT_MILLIS, 0, topic.end());
        if (now.wall() >= TimeSource.EARLIEST_PLAUSIBLE) {
            store.read(topic, olderEnd, this::examine);
        }
        // The messages in between have no possible time. They are dated back from the next time that is known.
        return firstYounger == null
                ? firstAppendedSince(now.elapsed() - (now.wall() - time), olderEnd, topic.end())
                : firstAppendedSince(
                        firstYounger.appendedAt() - (firstYounger.acceptedAt() - time), olderEnd, firstYounger.first());
    }

    private boolean examine(Batch batch) {
        long latestPossible = now.wall() - (now.elapsed() - batch.appendedAt()) + MAX_DRIFT_MILLIS;
        if (batch.replayOf() != null
                || batch.acceptedAt() < TimeSource.EARLIEST_PLAUSIBLE
                || batch.acceptedAt() > latestPossible) {
            return true;
        }
        if (batch.acceptedAt() < time) {
            olderEnd = batch.end();
            return true;
        }
        firstYounger = batch;
        return false;
    }

    /** Returns the first position in the range whose batch was appended at this elapsed time or later. */
    private long firstAppendedSince(long elapsed, long from, long to) {
        long found = to;
        for (long low = from, high = to; low < high; ) {
            long middle = (low + high) >>> 1;
            Batch batch = store.firstBatchFrom(topic, middle);
            if (batch == null || batch.first() >= high) {
                high = middle;
            } else if (batch.appendedAt() < elapsed) {
                low = batch.end();
            } else {
                found = Math.max(from, batch.first());
                high = Math.min(middle, found);
            }
        }
        return found;
    }
}
