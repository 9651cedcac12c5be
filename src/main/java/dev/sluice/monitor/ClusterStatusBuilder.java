package dev.sluice.monitor;

import com.google.common.collect.Maps;
import dev.sluice.forward.ClusterHealth;
import dev.sluice.forward.ClusterState;
import dev.sluice.forward.Forwarder;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.TopicState;
import dev.sluice.upstream.ClusterContext;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds one cluster's status from the current counters, and from earlier ones for the rates. */
final class ClusterStatusBuilder {
    private final String cluster;
    private final Forwarder forwarder;
    private final BacklogAges ages;
    private final CounterSnapshot before;
    private final CounterSnapshot now;
    private final Map<String, LaneState> lanes;

    ClusterStatusBuilder(
            String cluster, Forwarder forwarder, BacklogAges ages, CounterSnapshot before, CounterSnapshot now) {
        this.cluster = cluster;
        this.forwarder = forwarder;
        this.ages = ages;
        this.before = before;
        this.now = now;
        this.lanes = now.lanes(cluster);
    }

    /** Returns why a cluster's messages are not being delivered, or null if no reason is known. */
    static @Nullable String error(Forwarder forwarder, String cluster) {
        ClusterHealth health = forwarder.health(cluster);
        if (health != null) {
            return health.error();
        }
        return TopicState.isPlaceholder(cluster)
                ? "no cluster is configured"
                : "it is no longer configured; bring it back, or run: sluice cluster forget " + cluster;
    }

    boolean isForgotten() {
        return !forwarder.isConfigured(cluster) && lanes.values().stream().allMatch(LaneState::isForgotten);
    }

    ClusterStatus build(@Nullable String reportError) {
        Map<String, LaneState> listed =
                Maps.filterKeys(lanes, topic -> !topicState(topic).isDeleted());
        // A view, because the statuses of 20,000 lanes would take 8 MiB.
        Map<String, LaneStatus> byTopic = Maps.asMap(listed.keySet(), this::laneStatus);
        Long oldestMillis = listed.entrySet().stream()
                .flatMap(lane ->
                        Stream.ofNullable(ages.oldestMillis(cluster, topicState(lane.getKey()), lane.getValue())))
                .max(Long::compare)
                .orElse(null);
        ClusterHealth health = forwarder.health(cluster);
        ClusterContext context = forwarder.context(cluster);
        return new ClusterStatus(
                health != null ? health.state() : ClusterState.REMOVED,
                error(forwarder, cluster),
                new Backlog(
                        MessageCounts.of(lanes.values()),
                        rates(before.cluster(cluster), now.cluster(cluster)),
                        oldestMillis),
                context != null ? context.traffic().sent() : 0,
                context != null ? context.traffic().received() : 0,
                byTopic,
                Maps.asMap(blockedOrLargest(listed), this::laneStatus),
                reportError,
                context != null ? context.trafficRecorder().budget().status() : null);
    }

    private Set<String> blockedOrLargest(Map<String, LaneState> listed) {
        Set<String> topics = new TreeSet<>(StatusSummary.top(listed, Comparator.comparingLong(lane -> -lane.pending()))
                .keySet());
        ClusterHealth health = forwarder.health(cluster);
        if (health != null) {
            listed.keySet().stream()
                    .filter(topic -> health.errorOf(topic) != null)
                    .forEach(topics::add);
        }
        return topics;
    }

    private LaneStatus laneStatus(String topic) {
        LaneState lane = Objects.requireNonNull(lanes.get(topic));
        Backlog backlog = new Backlog(
                MessageCounts.of(List.of(lane)),
                rates(before.lane(cluster, topic), BacklogCounts.of(lane)),
                ages.oldestMillis(cluster, topicState(topic), lane));
        ClusterHealth health = forwarder.health(cluster);
        String error = health != null ? health.errorOf(topic) : null;
        if (error != null) {
            return new LaneStatus(LaneStatus.State.BLOCKED, error, backlog);
        }
        return new LaneStatus(lane.pending() > 0 ? LaneStatus.State.PENDING : LaneStatus.State.DRAINED, null, backlog);
    }

    private TopicState topicState(String name) {
        return Objects.requireNonNull(now.topics().get(name));
    }

    private Rates rates(BacklogCounts from, BacklogCounts to) {
        return Rates.between(from, to, now.elapsedMillis() - before.elapsedMillis());
    }
}
