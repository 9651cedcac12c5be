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

/** Tracks the messages that were pending when this object was created. Later messages are ignored. */
public final class FlushProgress {
    private record InitialLane(String topic, String cluster, LaneState lane) {}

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
        return sum((then, now) ->
                now.pendingBefore(Math.min(then.count(LaneCounter.QUEUED), now.count(LaneCounter.QUEUED))));
    }

    /** Returns how many of the messages have expired, been dropped or lost, or become dead letters. */
    public long undelivered() {
        return sum((then, now) -> Math.min(then.pending(), undelivered(now) - undelivered(then))).values().stream()
                .mapToLong(Long::longValue)
                .sum();
    }

    private static long undelivered(LaneState lane) {
        return lane.count(LaneCounter.QUEUED)
                - lane.pending()
                + lane.count(LaneCounter.LOST)
                - lane.count(LaneCounter.DELIVERED);
    }

    private Map<String, Long> sum(ToLongBiFunction<LaneState, LaneState> count) {
        Map<String, Long> sums = new TreeMap<>();
        for (InitialLane initial : initialLanes) {
            LaneState now = Objects.requireNonNull(store.topic(initial.topic))
                    .lanes()
                    .getOrDefault(initial.cluster, initial.lane);
            long messages = count.applyAsLong(initial.lane, now);
            if (messages > 0) {
                sums.merge(TopicState.displayName(initial.cluster), messages, Long::sum);
            }
        }
        return sums;
    }
}
