package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.ClusterContext;
import java.util.ArrayList;
import java.util.List;

/**
 * A topic's routes, synced to disk before they are used. A new route starts at a position that has not been sent yet.
 */
final class RouteHistory {
    private final ClusterContext context;
    private final String topic;
    private final List<Route> routes = new ArrayList<>();

    RouteHistory(ClusterContext context, String topic) {
        this.context = context;
        this.topic = topic;
        byte[] state = context.connectorState(stateName());
        if (state != null) {
            ByteReader in = new ByteReader(state);
            routes.addAll(in.list(() -> new Route(in.varint(), in.count(), in.text(), in.count())));
        }
    }

    synchronized Route at(long position) {
        return routes.stream()
                .filter(route -> route.from() <= position)
                .reduce(routes.get(0), (earlier, later) -> later);
    }

    /** Adds a route if the topic's partition count or the configured hash has changed. */
    synchronized void observe(int partitions) {
        String hash = context.settings().keyHash();
        Route last = routes.isEmpty() ? new Route(0, -1, hash, 0) : routes.get(routes.size() - 1);
        if (last.partitions() == partitions && last.hash().equals(hash)) {
            return;
        }
        // Partitions can only be added. Any other change means that the topic was recreated and has no sequence ids.
        if (routes.isEmpty() || partitions < last.partitions() || (last.partitions() == 0) != (partitions == 0)) {
            routes.clear();
        }
        routes.add(new Route(routes.isEmpty() ? 0 : context.end(topic), partitions, hash, last.generation()));
        save();
    }

    /**
     * Switches to new producer names, which have no last sequence id. Resent messages may then be duplicated, but
     * cannot be dropped.
     */
    synchronized void renameProducers() {
        routes.replaceAll(route -> new Route(route.from(), route.partitions(), route.hash(), route.generation() + 1));
        save();
    }

    private void save() {
        while (routes.size() > 1 && routes.get(1).from() <= context.cursor(topic)) {
            routes.remove(0);
        }
        ByteWriter out = new ByteWriter();
        out.list(
                routes,
                route -> out.varint(route.from())
                        .varint(route.partitions())
                        .text(route.hash())
                        .varint(route.generation()));
        context.saveConnectorState(stateName(), out.toArray()).join();
    }

    private String stateName() {
        return "routes/" + topic;
    }
}
