package dev.sluice.monitor;

import dev.sluice.store.log.TopicState;
import java.util.Map;
import java.util.TreeMap;

/**
 * A topic's line in the list of topics.
 *
 * @param purged the messages that were purged for all clusters and readers
 * @param pending the number of pending messages for each cluster that has any
 */
public record TopicSummary(String name, TopicStatus status, long purged, Map<String, Long> pending) {
    static TopicSummary of(TopicState topic, TopicStatus status) {
        Map<String, Long> pending = new TreeMap<>();
        topic.lanes().forEach((cluster, lane) -> {
            if (lane.pending() > 0) {
                pending.put(TopicState.displayName(cluster), lane.pending());
            }
        });
        return new TopicSummary(topic.name(), status, topic.purged(), pending);
    }
}
