package dev.sluice.monitor;

import dev.sluice.forward.Forwarder;
import dev.sluice.message.Json;
import dev.sluice.store.Counter;
import dev.sluice.store.LaneState;
import dev.sluice.store.TopicState;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One cluster's part of the status, from the counts now and a little while before. */
public final class ClusterStatus {
    private final String cluster;
    private final Forwarder forwarder;
    private final Ages ages;
    private final Snapshot before;
    private final Snapshot now;
    private final Map<String, LaneState> lanes;

    ClusterStatus(String cluster, Forwarder forwarder, Ages ages, Snapshot before, Snapshot now) {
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
            return forwarder.condition(cluster).error();
        }
        return TopicState.isStandIn(cluster)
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
                .put("state", configured ? forwarder.condition(cluster).state() : "removed")
                .putNullable("error", error(forwarder, cluster));
        return addPace(addCounts(status, lanes.values()), before.cluster(cluster), now.cluster(cluster))
                .putNullable("oldestMillis", oldest)
                .put("wireBytes", configured ? forwarder.wireBytes(cluster) : 0)
                .put("topics", topics);
    }

    private Json describe(String topic, LaneState lane) {
        String error =
                forwarder.isConfigured(cluster) ? forwarder.condition(cluster).errorOf(topic) : null;
        Json status = new Json()
                .put("state", error != null ? "blocked" : lane.pending() > 0 ? "pending" : "drained")
                .putNullable("error", error);
        TopicState state = Objects.requireNonNull(now.topics().get(topic));
        return addPace(addCounts(status, List.of(lane)), before.lane(cluster, topic), Tally.of(lane))
                .putNullable("oldestMillis", ages.oldestMillis(cluster, state, lane));
    }

    private Json addPace(Json status, Tally from, Tally to) {
        return new Pace(from, to, now.at() - before.at()).addTo(status);
    }

    private static Json addCounts(Json status, Collection<LaneState> lanes) {
        return status.put(
                        "pending", lanes.stream().mapToLong(LaneState::pending).sum())
                .put("delivered", sum(lanes, Counter.DELIVERED))
                .put("deadLetters", sum(lanes, Counter.DEAD_LETTERS))
                .put("accepted", sum(lanes, Counter.ACCEPTED))
                .put("delayed", sum(lanes, Counter.DELAYED))
                .put("expired", sum(lanes, Counter.EXPIRED))
                .put("dropped", sum(lanes, Counter.DROPPED))
                .put("lost", sum(lanes, Counter.LOST))
                .put("cancelled", sum(lanes, Counter.CANCELLED))
                .put("retimed", sum(lanes, Counter.RETIMED));
    }

    private static long sum(Collection<LaneState> lanes, Counter counter) {
        return lanes.stream().mapToLong(lane -> lane.count(counter)).sum();
    }
}
