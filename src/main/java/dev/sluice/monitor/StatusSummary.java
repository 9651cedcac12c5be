package dev.sluice.monitor;

import com.google.common.collect.Comparators;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Cuts a status down for publishing upstream and for the console, to a size that does not grow with the number of
 * topics.
 */
public final class StatusSummary {
    private static final int MAX_TOPICS = 10;
    private static final int MAX_SUBSCRIPTIONS = 10;

    private static final Comparator<LaneStatus> WORST_FIRST = Comparator.comparing(
                    (LaneStatus lane) -> lane.error() == null)
            .thenComparingLong(lane -> -lane.backlog().counts().pending());
    private static final Comparator<TopicStatus> LARGEST_FIRST = Comparator.comparingLong(topic -> -topic.stored());

    private StatusSummary() {}

    /** Keeps the largest topics and, for each cluster, the blocked lanes and then those with the largest backlogs. */
    public static AgentStatus of(AgentStatus status) {
        Map<String, ClusterStatus> clusters = new LinkedHashMap<>(status.clusters());
        clusters.replaceAll((name, cluster) -> of(cluster));
        return new AgentStatus(
                status.name(),
                status.version(),
                status.time(),
                status.uptimeMillis(),
                clusters,
                top(status.topics(), LARGEST_FIRST),
                status.tables(),
                status.subscriptions().limit(MAX_SUBSCRIPTIONS),
                status.delayed(),
                status.unbound(),
                status.store(),
                status.problems(),
                status.lastErrors(),
                status.certificates(),
                status.mqtt());
    }

    private static ClusterStatus of(ClusterStatus cluster) {
        return new ClusterStatus(
                cluster.state(),
                cluster.error(),
                cluster.backlog(),
                cluster.sentBytes(),
                cluster.receivedBytes(),
                top(cluster.worstLanes(), WORST_FIRST),
                cluster.reportError(),
                cluster.budget());
    }

    /** Returns the first few in this order, and then by name. The map may be a view: each value is computed once. */
    static <V> Map<String, V> top(Map<String, V> byTopic, Comparator<V> order) {
        Map<String, V> kept = new LinkedHashMap<>();
        byTopic.entrySet().stream()
                .map(entry -> Map.entry(entry.getKey(), entry.getValue()))
                .collect(Comparators.least(
                        MAX_TOPICS, Map.Entry.<String, V>comparingByValue(order).thenComparing(Map.Entry::getKey)))
                .forEach(entry -> kept.put(entry.getKey(), entry.getValue()));
        return kept;
    }
}
