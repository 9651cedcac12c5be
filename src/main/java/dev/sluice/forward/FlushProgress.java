package dev.sluice.forward;

import dev.sluice.store.Store;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.TopicState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.ToLongBiFunction;

/**
 * Tracks the messages that were pending when this object was created. Later messages are ignored, unless they supersede
 * those. Not thread-safe.
 */
public final class FlushProgress {
    private static final class InitialLane {
        final String topic;
        final String cluster;
        final LaneState lane;

        /** The lane as it was when the messages that are being waited for were pending. */
        LaneState awaited;

        boolean isDone;

        InitialLane(String topic, String cluster, LaneState lane) {
            this.topic = topic;
            this.cluster = cluster;
            this.lane = lane;
            this.awaited = lane;
        }

        /**
         * If messages were superseded, their successors are awaited too. That is repeated only while nothing is
         * delivered, so that an outage cannot end the wait, and busy senders cannot prolong it for ever.
         */
        long remaining(LaneState now) {
            long remaining =
                    now.pendingBefore(Math.min(awaited.count(LaneCounter.QUEUED), now.count(LaneCounter.QUEUED)));
            if (remaining > 0 || isDone) {
                return remaining;
            }
            isDone =
                    !hasGrown(LaneCounter.SUPERSEDED, now) || (awaited != lane && hasGrown(LaneCounter.DELIVERED, now));
            awaited = isDone ? awaited : now;
            return isDone ? 0 : now.pending();
        }

        private boolean hasGrown(LaneCounter counter, LaneState now) {
            return now.count(counter) > awaited.count(counter);
        }
    }

    private final Store store;
    private final List<InitialLane> initialLanes = new ArrayList<>();

    public FlushProgress(Store store) {
        this.store = store;
        for (TopicState topic : store.topics()) {
            topic.lanes().forEach((cluster, lane) -> {
                if (lane.pending() > 0) {
                    initialLanes.add(new InitialLane(topic.name(), cluster, lane));
                }
            });
        }
    }

    public int laneCount() {
        return initialLanes.size();
    }

    /** Returns how many of the messages are still pending, for each cluster that has any. */
    public Map<String, Long> remaining() {
        return sum(InitialLane::remaining);
    }

    /** Returns how many of the messages have expired, been dropped or lost, or become dead letters. */
    public long undelivered() {
        return sum((then, now) -> Math.min(then.lane.pending(), undelivered(now) - undelivered(then.lane)))
                .values()
                .stream()
                .mapToLong(Long::longValue)
                .sum();
    }

    private static long undelivered(LaneState lane) {
        return lane.count(LaneCounter.QUEUED)
                - lane.pending()
                + lane.count(LaneCounter.LOST)
                - lane.count(LaneCounter.DELIVERED)
                - lane.count(LaneCounter.SUPERSEDED);
    }

    private Map<String, Long> sum(ToLongBiFunction<InitialLane, LaneState> count) {
        Map<String, Long> sums = new TreeMap<>();
        for (InitialLane initial : initialLanes) {
            LaneState now = Objects.requireNonNull(store.topic(initial.topic))
                    .lanes()
                    .getOrDefault(initial.cluster, initial.lane);
            long messages = count.applyAsLong(initial, now);
            if (messages > 0) {
                sums.merge(TopicState.displayName(initial.cluster), messages, Long::sum);
            }
        }
        return sums;
    }
}
