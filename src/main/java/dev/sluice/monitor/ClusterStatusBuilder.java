package dev.sluice.monitor;

import dev.sluice.forward.ClusterState;
import dev.sluice.forward.Forwarder;
import dev.sluice.message.internal.Json;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.TopicState;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One cluster's part of the status, from the counts now and a little while before. */
public final class ClusterStatusBuilder {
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

    /** Why a destination's messages are not moving, if there is a reason. */
    public static @Nullable String error(Forwarder forwarder, String cluster) {
        if (forwarder.isConfigured(cluster)) {
            return forwarder.health(cluster).error();
        }
        return TopicState.isPlaceholder(cluster)
                ? "no cluster is configured"
                : "it is no longer configured; bring it back, or run: sluice cluster forget " + cluster;
    }

    boolean isForgotten() {
        return !forwarder.isConfigured(cluster) && lanes.values().stream().allMatch(LaneState::isForgotten);
    }

    Json describe() {
        Json topics = new Json();
        lanes.forEach((topic, lane) -> topics.put(topic, describe(topic, lane)));
        Long oldest = topics.names().stream()
                .map(topics::object)
                .filter(topic -> topic.has("oldestMillis"))
                .map(topic -> topic.number("oldestMillis"))
                .max(Long::compare)
                .orElse(null);
        boolean configured = forwarder.isConfigured(cluster);
        Json status = new Json()
                .put("state", (configured ? forwarder.health(cluster).state() : ClusterState.REMOVED).toString())
                .putNullable("error", error(forwarder, cluster));
        return addPace(addCounts(status, lanes.values()), before.cluster(cluster), now.cluster(cluster))
                .putNullable("oldestMillis", oldest)
                .put("wireBytes", configured ? forwarder.wireBytes(cluster) : 0)
                .put("topics", topics);
    }

    private Json describe(String topic, LaneState lane) {
        String error =
                forwarder.isConfigured(cluster) ? forwarder.health(cluster).errorOf(topic) : null;
        Json status = new Json()
                .put("state", error != null ? "blocked" : lane.pending() > 0 ? "pending" : "drained")
                .putNullable("error", error);
        TopicState state = Objects.requireNonNull(now.topics().get(topic));
        return addPace(addCounts(status, List.of(lane)), before.lane(cluster, topic), BacklogCounts.of(lane))
                .putNullable("oldestMillis", ages.oldestMillis(cluster, state, lane));
    }

    private Json addPace(Json status, BacklogCounts from, BacklogCounts to) {
        return new Rates(from, to, now.elapsedMillis() - before.elapsedMillis()).addTo(status);
    }

    private static Json addCounts(Json status, Collection<LaneState> lanes) {
        return status.put(
                        "pending", lanes.stream().mapToLong(LaneState::pending).sum())
                .put("delivered", sum(lanes, LaneCounter.DELIVERED))
                .put("deadLetters", sum(lanes, LaneCounter.DEAD_LETTERS))
                .put("accepted", sum(lanes, LaneCounter.ACCEPTED))
                .put("delayed", sum(lanes, LaneCounter.DELAYED))
                .put("expired", sum(lanes, LaneCounter.EXPIRED))
                .put("dropped", sum(lanes, LaneCounter.DROPPED))
                .put("lost", sum(lanes, LaneCounter.LOST))
                .put("cancelled", sum(lanes, LaneCounter.CANCELLED))
                .put("retimed", sum(lanes, LaneCounter.RETIMED));
    }

    private static long sum(Collection<LaneState> lanes, LaneCounter counter) {
        return lanes.stream().mapToLong(lane -> lane.count(counter)).sum();
    }
}
