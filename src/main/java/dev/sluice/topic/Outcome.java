package dev.sluice.topic;

import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a purge, a delete or a replay has done, or in a dry run would do.
 *
 * @param range the positions that it covers, from the first stored message on
 * @param firstTime the publish time of that message, or null if the range has none
 * @param stored how many stored messages were removed for all clusters and readers
 * @param byCluster how many messages were taken from each cluster's pending ones, or by a replay added to them
 */
public record Outcome(
        PositionRange range,
        @Nullable Long firstTime,
        long stored,
        Map<String, Long> byCluster,
        long delayed,
        long deadLetters) {
    static Outcome of(Store store, TopicState topic, PositionRange range, long stored, Map<String, Long> byCluster) {
        Batch first = range.isEmpty() ? null : store.firstBatchFrom(topic, range.from());
        return first == null || first.first() >= range.to()
                ? new Outcome(new PositionRange(range.to(), range.to()), null, stored, byCluster, 0, 0)
                : new Outcome(
                        range.intersect(new PositionRange(first.first(), range.to())),
                        first.acceptedAt(),
                        stored,
                        byCluster,
                        0,
                        0);
    }

    Outcome withPending(Map<String, Long> counts) {
        return new Outcome(range, firstTime, stored, counts, delayed, deadLetters);
    }

    Outcome withEnd(long end) {
        return new Outcome(new PositionRange(range.from(), end), firstTime, stored, byCluster, delayed, deadLetters);
    }

    Outcome withOthers(long delayedMessages, long removedDeadLetters) {
        return new Outcome(range, firstTime, stored, byCluster, delayedMessages, removedDeadLetters);
    }
}
