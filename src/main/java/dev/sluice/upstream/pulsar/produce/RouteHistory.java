package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * A topic's routes, which are synced to disk before they are used. A new route starts at a position that has not been
 * sent yet. Immutable.
 */
record RouteHistory(List<Route> routes) {
    private static final String STATE_NAME = "routes";

    static RouteHistory load(TopicIo io) {
        byte[] state = io.state(STATE_NAME);
        if (state == null) {
            return new RouteHistory(List.of());
        }
        ByteReader in = new ByteReader(state);
        return new RouteHistory(in.list(() -> new Route(in.varint(), in.count(), in.text(), in.count())));
    }

    /** Saves the routes, without those that the cursor has passed. */
    CompletableFuture<?> save(TopicIo io) {
        ByteWriter out = new ByteWriter();
        out.list(
                routes.subList(indexAt(io.cursor()), routes.size()),
                route -> out.varint(route.from())
                        .varint(route.partitions())
                        .text(route.hash())
                        .varint(route.generation()));
        return io.saveState(STATE_NAME, out.toArray());
    }

    Route at(long position) {
        return routes.get(indexAt(position));
    }

    /** Returns the position at which the route that applies to the given position ends. */
    long endOfRouteAt(long position) {
        int next = indexAt(position) + 1;
        return next < routes.size() ? routes.get(next).from() : Long.MAX_VALUE;
    }

    private int indexAt(long position) {
        int index = routes.size() - 1;
        while (index > 0 && routes.get(index).from() > position) {
            index--;
        }
        return index;
    }

    /** Returns whether new messages already take this route. */
    boolean endsWith(int partitions, String hash) {
        return !routes.isEmpty()
                && last().partitions() == partitions
                && last().hash().equals(hash);
    }

    /**
     * Partitions can only be added. Any other change means that the topic was created anew, and has no sequence ids.
     */
    boolean continuesWith(int partitions) {
        return !routes.isEmpty()
                && partitions >= last().partitions()
                && (last().partitions() == 0) == (partitions == 0);
    }

    /** Returns a history in which the messages from {@code logEnd} on take a new route, or all if the topic is new. */
    RouteHistory with(int partitions, String hash, long logEnd) {
        int generation = routes.isEmpty() ? 0 : last().generation();
        if (!continuesWith(partitions)) {
            return new RouteHistory(List.of(new Route(0, partitions, hash, generation)));
        }
        return new RouteHistory(
                Stream.concat(routes.stream(), Stream.of(new Route(logEnd, partitions, hash, generation)))
                        .toList());
    }

    /**
     * Switches to new producer names, which have no last sequence id. Resent messages may be duplicated, but not
     * dropped.
     */
    RouteHistory withNewProducerNames() {
        return new RouteHistory(routes.stream()
                .map(route -> new Route(route.from(), route.partitions(), route.hash(), route.generation() + 1))
                .toList());
    }

    private Route last() {
        return routes.get(routes.size() - 1);
    }
}
