package dev.sluice.monitor;

import dev.sluice.store.log.TopicState;

/**
 * What the store holds of one topic.
 *
 * @param evicted the retained messages that were deleted early to make room
 */
public record TopicStatus(
        long stored, long bytes, long delayed, long evicted, long nextPosition, double appendedPerSecond) {
    /** The status of a topic to which nothing has been sent. */
    static final TopicStatus EMPTY = new TopicStatus(0, 0, 0, 0, 0, 0);

    static TopicStatus of(TopicState topic, CounterSnapshot before, long elapsedMillis) {
        double appendedPerSecond = Rates.perSecond(before.appendedSince(topic), elapsedMillis - before.elapsedMillis());
        return new TopicStatus(
                topic.stored(), topic.bytes(), topic.delayed(), topic.evicted(), topic.end(), appendedPerSecond);
    }
}
