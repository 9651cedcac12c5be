package dev.sluice.monitor;

import dev.sluice.store.LaneState;
import dev.sluice.store.TopicState;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;

/**
 * The store's counts at one time. It only refers to the store's own states, which do not change.
 *
 * @param at the store's elapsed time
 */
record Snapshot(long at, Map<String, TopicState> topics, Map<String, Tally> clusters) {
    static Snapshot of(long at, Collection<TopicState> states) {
        Map<String, TopicState> topics = new TreeMap<>();
        Map<String, Tally> clusters = new TreeMap<>();
        for (TopicState topic : states) {
            topics.put(topic.name(), topic);
            topic.lanes().forEach((cluster, lane) -> clusters.merge(cluster, Tally.of(lane), Tally::plus));
        }
        return new Snapshot(at, topics, clusters);
    }

    /** The same counts, later. */
    Snapshot stillAt(long time) {
        return new Snapshot(time, topics, clusters);
    }

    Tally cluster(String cluster) {
        return clusters.getOrDefault(cluster, Tally.NONE);
    }

    Tally lane(String cluster, String topic) {
        TopicState state = topics.get(topic);
        LaneState lane = state == null ? null : state.lanes().get(cluster);
        return lane == null ? Tally.NONE : Tally.of(lane);
    }

    long end(String topic) {
        TopicState state = topics.get(topic);
        return state == null ? 0 : state.end();
    }

    /** The lanes to a destination, by topic. */
    Map<String, LaneState> lanes(String cluster) {
        Map<String, LaneState> lanes = new TreeMap<>();
        topics.forEach((name, topic) -> {
            LaneState lane = topic.lanes().get(cluster);
            if (lane != null) {
                lanes.put(name, lane);
            }
        });
        return lanes;
    }
}
