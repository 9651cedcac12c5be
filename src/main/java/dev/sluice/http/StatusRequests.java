package dev.sluice.http;

import dev.sluice.config.Settings;
import dev.sluice.forward.Forwarder;
import dev.sluice.message.Json;
import dev.sluice.message.Names;
import dev.sluice.monitor.Monitor;
import dev.sluice.store.Counter;
import dev.sluice.store.LaneState;
import dev.sluice.store.Store;
import dev.sluice.store.TopicState;
import dev.sluice.table.Tables;
import io.vertx.core.http.HttpMethod;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What the agent holds, and how its clusters are doing. */
final class StatusRequests {
    private final Settings settings;
    private final Store store;
    private final Forwarder forwarder;

    private final Tables tables;

    StatusRequests(Settings settings, Store store, Tables tables, Forwarder forwarder, Monitor monitor) {
        this.tables = tables;
        this.settings = settings;
        this.store = store;
        this.forwarder = forwarder;
    }

    List<Route> routes() {
        return List.of(
                Route.api(HttpMethod.GET, "topics/{}", this::topic), Route.api(HttpMethod.GET, "status", this::status));
    }

    void topic(Exchange exchange) {
        exchange.query().refuseOthers();
        exchange.reply(describe(store.topic(Names.check("topic", exchange.pathText(0)))));
    }

    void status(Exchange exchange) {
        exchange.query().refuseOthers();
        List<TopicState> all = store.topics().stream()
                .sorted(Comparator.comparing(TopicState::name))
                .toList();
        Json topics = new Json();
        Map<String, Map<String, LaneState>> lanesByCluster = new TreeMap<>();
        settings.clusters().keySet().forEach(cluster -> lanesByCluster.put(cluster, new TreeMap<>()));
        for (TopicState topic : all) {
            topics.put(topic.name(), describe(topic));
            topic.lanes()
                    .forEach((cluster, lane) -> lanesByCluster
                            .computeIfAbsent(cluster, unused -> new TreeMap<>())
                            .put(topic.name(), lane));
        }
        Json clusters = new Json();
        long unbound = 0;
        for (Map.Entry<String, Map<String, LaneState>> cluster : lanesByCluster.entrySet()) {
            Collection<LaneState> lanes = cluster.getValue().values();
            if (TopicState.isStandIn(cluster.getKey())) {
                unbound += lanes.stream().mapToLong(LaneState::pending).sum();
            } else if (forwarder.isConfigured(cluster.getKey())
                    || !lanes.stream().allMatch(LaneState::isForgotten)) {
                clusters.put(cluster.getKey(), describe(cluster.getKey(), cluster.getValue()));
            }
        }
        exchange.reply(new Json()
                .put("name", settings.name())
                .put("clusters", clusters)
                .put("topics", topics)
                .put("tables", tables.describe())
                .put("delayed", all.stream().mapToLong(TopicState::delayed).sum())
                .put("unbound", unbound)
                .put("store", store.describe()));
    }

    /** Why a destination's messages are not moving, if there is a reason. */
    static @Nullable String error(Forwarder forwarder, String cluster) {
        if (forwarder.isConfigured(cluster)) {
            return forwarder.condition(cluster).error();
        }
        return TopicState.isStandIn(cluster)
                ? "no cluster is configured"
                : "it is no longer configured; bring it back, or run: sluice cluster forget " + cluster;
    }

    private Json describe(String cluster, Map<String, LaneState> lanes) {
        boolean configured = forwarder.isConfigured(cluster);
        Json topics = new Json();
        lanes.forEach((topic, lane) -> {
            String error = configured ? forwarder.condition(cluster).errorOf(topic) : null;
            String state = error != null ? "blocked" : lane.pending() > 0 ? "pending" : "drained";
            topics.put(
                    topic,
                    addCounts(new Json().put("state", state), List.of(lane)).putNullable("error", error));
        });
        return addCounts(
                        new Json()
                                .put(
                                        "state",
                                        configured
                                                ? forwarder.condition(cluster).state()
                                                : "removed"),
                        lanes.values())
                .putNullable("error", error(forwarder, cluster))
                .put("wireBytes", configured ? forwarder.wireBytes(cluster) : 0)
                .put("topics", topics);
    }

    private static Json addCounts(Json object, Collection<LaneState> lanes) {
        return object.put(
                        "pending", lanes.stream().mapToLong(LaneState::pending).sum())
                .put("delivered", sum(lanes, Counter.DELIVERED))
                .put("deadLetters", sum(lanes, Counter.DEAD_LETTERS))
                .put("accepted", sum(lanes, Counter.ACCEPTED))
                .put("delayed", sum(lanes, Counter.DELAYED))
                .put("expired", sum(lanes, Counter.EXPIRED))
                .put("dropped", sum(lanes, Counter.DROPPED))
                .put("cancelled", sum(lanes, Counter.CANCELLED))
                .put("retimed", sum(lanes, Counter.RETIMED));
    }

    private static long sum(Collection<LaneState> lanes, Counter counter) {
        return lanes.stream().mapToLong(lane -> lane.count(counter)).sum();
    }

    private static Json describe(@Nullable TopicState topic) {
        return new Json()
                .put("stored", topic == null ? 0 : topic.stored())
                .put("delayed", topic == null ? 0 : topic.delayed())
                .put("shed", topic == null ? 0 : topic.shed())
                .put("nextPosition", topic == null ? 0 : topic.end());
    }
}
