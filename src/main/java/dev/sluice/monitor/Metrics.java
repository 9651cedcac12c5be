package dev.sluice.monitor;

import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** The status as metrics. Senders can make topics at will, so only those that are configured become labels. */
final class Metrics {
    /** A number of the status, and what it is called here. */
    private record Field(String source, String name, String help) {
        double in(Json object) {
            return source.endsWith("Millis") ? object.number(source) / 1000.0 : object.number(source);
        }
    }

    private static final List<Field> AGENT = List.of(
            new Field("uptimeMillis", "uptime_seconds", "Time since the agent started."),
            new Field("delayed", "delayed_messages", "Messages that are not yet due."),
            new Field("unbound", "unbound_messages", "Messages that wait for a cluster to be configured."));

    private static final List<Field> STORE = List.of(
            new Field("usedBytes", "used_bytes", "What the store takes on disk."),
            new Field("freeBytes", "free_bytes", "What senders may add before they are refused."),
            new Field("maxBytes", "max_bytes", "The store's quota."),
            new Field("syncs", "syncs_total", "Syncs of the store."));

    private static final List<Field> BACKLOG = List.of(
            new Field("pending", "pending_messages", "Messages that wait to be delivered."),
            new Field("oldestMillis", "oldest_pending_seconds", "How long the oldest pending message has waited."),
            new Field("deadLetters", "dead_letters", "Messages that the cluster will never take."),
            new Field("accepted", "accepted_messages_total", "Messages accepted for the cluster."),
            new Field("delivered", "delivered_messages_total", "Messages that the cluster has acknowledged."),
            new Field("expired", "expired_messages_total", "Messages given up after their ttl."),
            new Field("dropped", "dropped_messages_total", "Messages discarded by a command or by drop-oldest."),
            new Field("lost", "lost_messages_total", "Messages lost to damage of the store."));

    private static final List<Field> LINK =
            List.of(new Field("wireBytes", "sent_bytes_total", "Bytes written to the cluster."));

    private static final List<Field> TABLE = List.of(
            new Field("mappingFailures", "mapping_failures_total", "Messages that the table's mapping failed on."));

    private static final List<String> CLUSTER_STATES =
            List.of("idle", "connecting", "connected", "offline", "blocked", "paused", "removed");
    private static final List<String> TABLE_STATES = List.of("loading", "live", "offline", "removed");

    private final PrometheusWriter out = new PrometheusWriter();

    private Metrics() {}

    static String of(Json status, Set<String> configuredTopics) {
        Metrics metrics = new Metrics();
        metrics.addAgent(status);
        Json clusters = status.object("clusters");
        clusters.names().forEach(name -> metrics.addCluster(name, clusters.object(name), configuredTopics));
        Json tables = status.object("tables");
        for (String name : tables.names()) {
            metrics.addState("table", name, tables.object(name), TABLE_STATES);
            metrics.add("sluice_table_", TABLE, tables.object(name), "table", name);
        }
        metrics.addProcess();
        return metrics.out.toString();
    }

    private void addAgent(Json status) {
        out.add(
                "sluice_build_info",
                "The agent's name and version.",
                1,
                "agent",
                status.text("name"),
                "version",
                status.text("version"));
        add("sluice_", AGENT, status);
        Json store = status.object("store");
        add("sluice_store_", STORE, store);
        out.add("sluice_store_failed", "1 while the store cannot be written.", store.has("error") ? 1 : 0);
        out.add(
                "sluice_store_damaged",
                "1 if the store has found damage.",
                store.list("damage").isEmpty() ? 0 : 1);
    }

    private void addCluster(String name, Json cluster, Set<String> configuredTopics) {
        addState("cluster", name, cluster, CLUSTER_STATES);
        add("sluice_cluster_", BACKLOG, cluster, "cluster", name);
        add("sluice_cluster_", LINK, cluster, "cluster", name);
        Json topics = cluster.object("topics");
        topics.names().stream()
                .filter(configuredTopics::contains)
                .forEach(topic -> add("sluice_topic_", BACKLOG, topics.object(topic), "cluster", name, "topic", topic));
    }

    private void addState(String kind, String name, Json object, List<String> states) {
        for (String state : states) {
            int value = object.text("state").equals(state) ? 1 : 0;
            out.add("sluice_" + kind + "_state", "1 for the " + kind + "'s state.", value, kind, name, "state", state);
        }
    }

    private void addProcess() {
        ProcessHandle.current()
                .info()
                .totalCpuDuration()
                .ifPresent(
                        cpu -> out.add("process_cpu_seconds_total", "User and system time.", cpu.toMillis() / 1000.0));
        try {
            for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
                if (line.startsWith("VmRSS:")) {
                    double kibibytes = Double.parseDouble(line.replaceAll("\\D", ""));
                    out.add("process_resident_memory_bytes", "Memory in use, mapped files included.", kibibytes * 1024);
                }
            }
        } catch (IOException withoutProc) {
            // The agent's own metrics are still worth having.
        }
    }

    private void add(String prefix, List<Field> fields, Json object, String... labels) {
        fields.forEach(field -> out.add(prefix + field.name, field.help, field.in(object), labels));
    }
}
