package dev.sluice.forward;

import dev.sluice.store.Counter;
import dev.sluice.store.LaneState;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.ToLongBiFunction;

/** How far the messages that were pending at one moment have got. Those that come later do not count. */
public final class Flush {
    private record Start(String topic, String cluster, LaneState lane) {}

    private final Store store;
    private final List<Start> starts = new ArrayList<>();

    public Flush(Store store) {
        this.store = store;
        for (TopicState topic : store.topics()) {
            topic.lanes().forEach((cluster, lane) -> {
                if (lane.pending() > 0) {
                    starts.add(new Start(topic.name(), cluster, lane));
                }
            });
        }
    }

    /** The clusters that still lack some, and how many. */
    public Map<String, Long> remaining() {
        return sum((then, now) ->
                Math.min(then.count(Counter.QUEUED), now.count(Counter.QUEUED)) - now.count(Counter.SETTLED));
    }

    /** How many have since expired, been dropped or lost, or become dead letters. */
    public long undelivered() {
        return sum((then, now) -> Math.min(then.pending(), undelivered(now) - undelivered(then))).values().stream()
                .mapToLong(Long::longValue)
                .sum();
    }

    private static long undelivered(LaneState lane) {
        return lane.count(Counter.SETTLED) + lane.count(Counter.LOST) - lane.count(Counter.DELIVERED);
    }

    private Map<String, Long> sum(ToLongBiFunction<LaneState, LaneState> count) {
        Map<String, Long> sums = new TreeMap<>();
        for (Start start : starts) {
            LaneState now =
                    Objects.requireNonNull(store.topic(start.topic)).lanes().getOrDefault(start.cluster, start.lane);
            long messages = count.applyAsLong(start.lane, now);
            if (messages > 0) {
                sums.merge(TopicState.shownName(start.cluster), messages, Long::sum);
            }
        }
        return sums;
    }
}
