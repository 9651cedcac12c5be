package dev.sluice.cli;

import dev.sluice.cli.Terminal.Color;
import dev.sluice.message.internal.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** Prints a status for people. Problems come after the figures, so that they stay on the screen. */
final class StatusView {
    private final Terminal out;
    private final Json status;

    StatusView(Terminal out, Json status) {
        this.out = out;
        this.status = status;
    }

    void print() {
        out.text("%s, version %s, up %s"
                .formatted(status.text("name"), status.text("version"), Units.duration(status.number("uptimeMillis"))));
        out.text(storeUse(status.object("store")));
        table(clusters());
        table(topics());
        table(tables());
        List<String> problems = problems();
        if (!problems.isEmpty()) {
            out.text("");
            problems.forEach(problem -> out.text(problem, Color.RED));
        }
    }

    private static String storeUse(Json store) {
        return "Store: %s of %s used, %s free for senders%s"
                .formatted(
                        size(store, "usedBytes"),
                        size(store, "maxBytes"),
                        size(store, "freeBytes"),
                        store.has("fullInMillis") ? ", full in " + time(store, "fullInMillis") : "");
    }

    private List<List<String>> clusters() {
        List<List<String>> rows =
                headed("CLUSTER", "STATE", "BACKLOG", "OLDEST", "IN/S", "OUT/S", "DRAINS IN", "DELIVERED", "DEAD");
        each(status.object("clusters"), (name, cluster) -> {
            rows.add(backlog(name, cluster));
            each(cluster.object("topics"), (topic, lane) -> rows.add(backlog("  " + topic, lane)));
        });
        return rows;
    }

    private static List<String> backlog(String name, Json lane) {
        return List.of(
                name,
                lane.text("state"),
                count(lane, "pending"),
                time(lane, "oldestMillis"),
                Units.rate(lane.decimal("acceptedPerSecond")),
                Units.rate(lane.decimal("deliveredPerSecond")),
                time(lane, "drainMillis"),
                count(lane, "delivered"),
                count(lane, "deadLetters"));
    }

    private List<List<String>> topics() {
        List<List<String>> rows = headed("TOPIC", "STORED", "SIZE", "DELAYED", "IN/S", "SHED");
        each(
                status.object("topics"),
                (name, topic) -> rows.add(List.of(
                        name,
                        count(topic, "stored"),
                        size(topic, "bytes"),
                        count(topic, "delayed"),
                        Units.rate(topic.decimal("appendedPerSecond")),
                        count(topic, "shed"))));
        return rows;
    }

    private List<List<String>> tables() {
        List<List<String>> rows = headed("TABLE", "STATE", "TOPIC", "MIRRORED FROM");
        each(
                status.object("tables"),
                (name, table) ->
                        rows.add(List.of(name, table.text("state"), table.text("topic"), table.text("cluster"))));
        return rows;
    }

    private List<String> problems() {
        List<String> lines = new ArrayList<>();
        Json store = status.object("store");
        if (store.has("error")) {
            lines.add("The store has failed: " + store.text("error"));
        } else if (store.flag("nearlyFull")) {
            lines.add("The store or its disk is full, or nearly. What does not fit is refused until there is room.");
        }
        store.list("damage").forEach(damage -> lines.add("The store was damaged: " + damage));
        if (status.number("unbound") > 0) {
            lines.add("Waiting for a cluster to be configured: " + Terminal.count(status.number("unbound"), "message"));
        }
        each(
                status.object("clusters"),
                (name, cluster) -> problems(name, cluster).forEach(problem -> lines.add(name + ": " + problem)));
        each(status.object("tables"), (name, table) -> {
            if (table.has("error")) {
                lines.add("table " + name + ": " + table.text("error"));
            }
        });
        return lines;
    }

    private static List<String> problems(String name, Json cluster) {
        List<String> lines = new ArrayList<>();
        each(cluster.object("topics"), (topic, lane) -> {
            if (lane.has("error")) {
                lines.add("topic " + topic + ": " + lane.text("error"));
            }
        });
        if (cluster.has("error") && !lines.contains(cluster.text("error"))) {
            lines.add(0, cluster.text("error"));
        }
        switch (cluster.text("state")) {
            case "offline", "blocked" -> lines.add("to try it step by step, run: sluice check");
            case "paused" -> lines.add("paused; to go on, run: sluice cluster resume " + name);
            default -> {}
        }
        if (cluster.has("reportError")) {
            lines.add("the status cannot be published: " + cluster.text("reportError"));
        }
        if (cluster.number("deadLetters") > 0) {
            lines.add(Terminal.count(cluster.number("deadLetters"), "dead letter")
                    + "; for the reasons, run: sluice dead-letters list");
        }
        for (String fate : List.of("expired", "dropped", "lost")) {
            if (cluster.number(fate) > 0) {
                lines.add(Terminal.count(cluster.number(fate), "message") + " " + fate + " so far");
            }
        }
        return lines;
    }

    private void table(List<List<String>> rows) {
        if (rows.size() > 1) {
            out.text("");
            out.table(rows, row -> switch (row.get(1)) {
                case "offline", "blocked", "removed" -> Color.RED;
                case "paused", "loading" -> Color.YELLOW;
                case "connected", "live" -> Color.GREEN;
                default -> Color.DEFAULT;
            });
        }
    }

    private static List<List<String>> headed(String... headings) {
        return new ArrayList<>(List.of(List.of(headings)));
    }

    private static void each(Json byName, BiConsumer<String, Json> action) {
        byName.names().forEach(name -> action.accept(name, byName.object(name)));
    }

    private static String count(Json object, String field) {
        return Units.number(object.number(field));
    }

    private static String size(Json object, String field) {
        return Units.bytes(object.number(field));
    }

    private static String time(Json object, String field) {
        return object.has(field) ? Units.duration(object.number(field)) : "-";
    }
}
