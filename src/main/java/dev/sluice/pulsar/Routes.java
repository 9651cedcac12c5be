package dev.sluice.pulsar;

import dev.sluice.forward.Uplink;
import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.ArrayList;
import java.util.List;

/** A topic's routes, synced before they are used. A new one starts where nothing has been sent yet. */
final class Routes {
    private final Uplink uplink;
    private final String topic;
    private final List<Route> routes = new ArrayList<>();

    Routes(Uplink uplink, String topic) {
        this.uplink = uplink;
        this.topic = topic;
        byte[] note = uplink.note(noteName());
        if (note != null) {
            ByteReader in = new ByteReader(note);
            routes.addAll(in.list(() -> new Route(in.varint(), in.count(), in.text(), in.count())));
        }
    }

    synchronized Route at(long position) {
        return routes.stream()
                .filter(route -> route.from() <= position)
                .reduce(routes.get(0), (earlier, later) -> later);
    }

    /** Takes note of what the broker says that the topic has now. */
    synchronized void observe(int partitions) {
        String hash = uplink.settings().keyHash();
        Route last = routes.isEmpty() ? new Route(0, -1, hash, 0) : routes.get(routes.size() - 1);
        if (last.partitions() == partitions && last.hash().equals(hash)) {
            return;
        }
        // Partitions are only ever added. Any other change is a new topic of the same name, which has no marks.
        if (routes.isEmpty() || partitions < last.partitions() || (last.partitions() == 0) != (partitions == 0)) {
            routes.clear();
        }
        routes.add(new Route(routes.isEmpty() ? 0 : uplink.end(topic), partitions, hash, last.generation()));
        save();
    }

    /** Gives up the broker's marks. What is sent again may then repeat, but cannot be dropped. */
    synchronized void distrustMarks() {
        routes.replaceAll(route -> new Route(route.from(), route.partitions(), route.hash(), route.generation() + 1));
        save();
    }

    private void save() {
        while (routes.size() > 1 && routes.get(1).from() <= uplink.cursor(topic)) {
            routes.remove(0);
        }
        ByteWriter out = new ByteWriter();
        out.list(
                routes,
                route -> out.varint(route.from())
                        .varint(route.partitions())
                        .text(route.hash())
                        .varint(route.generation()));
        uplink.saveNote(noteName(), out.toArray()).join();
    }

    private String noteName() {
        return "routes/" + topic;
    }
}
