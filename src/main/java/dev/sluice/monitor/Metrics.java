package dev.sluice.monitor;

import dev.sluice.monitor.format.PrometheusWriter;
import dev.sluice.monitor.subscription.Lag;
import dev.sluice.monitor.subscription.SubscriptionStatus;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.table.TableStatus;
import dev.sluice.upstream.budget.BudgetStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Set;

/** Derives the Prometheus metrics from a status. */
final class Metrics {
    private final PrometheusWriter out = new PrometheusWriter();

    private Metrics() {}

    /** Senders can create any number of topics, so only {@code configuredTopics} get series of their own. */
    static String of(AgentStatus status, MemoryBudget memory, Set<String> configuredTopics) {
        Metrics metrics = new Metrics();
        metrics.addAgent(status);
        metrics.addStore(status.store());
        metrics.addMemory(memory);
        status.clusters().forEach((name, cluster) -> metrics.addCluster(name, cluster, configuredTopics));
        status.tables().forEach(metrics::addTable);
        status.subscriptions().listed().forEach(metrics::addSubscription);
        status.certificates().forEach(metrics::addCertificate);
        if (status.mqtt() != null) {
            status.mqtt().addMetrics(metrics.out);
        }
        metrics.addProcess();
        return metrics.out.toString();
    }

    private void addAgent(AgentStatus status) {
        out.scope("sluice_", "agent", status.name(), "version", status.version())
                .add("build_info", "The agent's name and version.", 1);
        out.scope("sluice_")
                .add("uptime_seconds", "Time since the agent started.", status.uptimeMillis() / 1000.0)
                .add("delayed_messages", "Messages that are not yet due.", status.delayed())
                .add("unbound_messages", "Messages that wait for a cluster to be configured.", status.unbound());
    }

    private void addStore(StoreStatus store) {
        out.scope("sluice_store_")
                .add("used_bytes", "What the store takes on disk.", store.usedBytes())
                .add("free_bytes", "What senders may add before they are refused.", store.freeBytes())
                .add("max_bytes", "The store's quota.", store.maxBytes())
                .add("syncs_total", "Syncs of the store.", store.syncs())
                .add("failed", "1 while the store cannot be written.", store.error() == null ? 0 : 1)
                .add(
                        "damaged",
                        "1 if the store has found damage.",
                        store.damage().isEmpty() ? 0 : 1);
    }

    private void addMemory(MemoryBudget memory) {
        out.scope("sluice_memory_").add("max_bytes", "The limit on private memory.", memory.maxBytes());
        memory.pools()
                .forEach((name, pool) -> out.scope("sluice_memory_pool_", "pool", name)
                        .add("reserved_bytes", "What is reserved for this kind of work.", pool.usedBytes())
                        .add("max_bytes", "What may be reserved before this kind of work waits.", pool.capacity()));
    }

    private void addCluster(String name, ClusterStatus cluster, Set<String> configuredTopics) {
        addState("cluster", name, cluster.state());
        PrometheusWriter.Scope scope = out.scope("sluice_cluster_", "cluster", name);
        addBacklog(scope, cluster.backlog());
        scope.add("sent_bytes_total", "Bytes written to the cluster.", cluster.sentBytes());
        scope.add("received_bytes_total", "Bytes read from the cluster.", cluster.receivedBytes());
        BudgetStatus budget = cluster.budget();
        if (budget != null) {
            scope.add("budget_max_bytes", "The monthly budget.", budget.maxBytes())
                    .add("budget_used_bytes", "Bytes written and read in this month.", budget.usedBytes());
        }
        cluster.lanes().keySet().forEach(topic -> {
            LaneStatus lane = configuredTopics.contains(topic) ? cluster.lanes().get(topic) : null;
            if (lane != null) {
                addBacklog(out.scope("sluice_topic_", "cluster", name, "topic", topic), lane.backlog());
            }
        });
    }

    private static void addBacklog(PrometheusWriter.Scope scope, Backlog backlog) {
        MessageCounts counts = backlog.counts();
        double oldestSeconds = Objects.requireNonNullElse(backlog.oldestMillis(), 0L) / 1000.0;
        scope.add("pending_messages", "Messages that wait to be delivered.", counts.pending())
                .add("oldest_pending_seconds", "How long the oldest pending message has waited.", oldestSeconds)
                .add("dead_letters", "Messages that the cluster will never take.", counts.deadLetters())
                .add("accepted_messages_total", "Messages accepted for the cluster.", counts.accepted())
                .add("delivered_messages_total", "Messages that the cluster has acknowledged.", counts.delivered())
                .add("expired_messages_total", "Messages given up after their ttl.", counts.expired())
                .add(
                        "superseded_messages_total",
                        "Messages skipped for a later one with their key.",
                        counts.superseded())
                .add("dropped_messages_total", "Messages discarded by a command or by drop-oldest.", counts.dropped())
                .add("lost_messages_total", "Messages lost to damage of the store.", counts.lost());
    }

    private void addTable(String name, TableStatus table) {
        addState("table", name, TableHealth.of(table));
        TableStatus.Details details = table.details();
        out.scope("sluice_table_", "table", name)
                .add(
                        "mapping_failures_total",
                        "Messages that the table's mapping failed on.",
                        details == null ? 0 : details.mappingFailures())
                .add(
                        "waiting_for_schema_messages",
                        "Messages that wait for their schemas.",
                        details == null ? 0 : details.waitingForSchema())
                .add(
                        "undecodable_total",
                        "Keys and values that did not match their schemas.",
                        details == null ? 0 : details.undecodable());
    }

    private void addSubscription(SubscriptionStatus subscription) {
        Lag lag = subscription.lag();
        double oldestSeconds = Objects.requireNonNullElse(lag.oldestMillis(), 0L) / 1000.0;
        out.scope(
                        "sluice_subscription_",
                        "subscription",
                        subscription.name(),
                        "kind",
                        subscription.kind().toString())
                .add(
                        "lag_messages",
                        "Stored messages that are not acknowledged. An upper bound for an MQTT session.",
                        lag.messages())
                .add("oldest_unacknowledged_seconds", "How long the oldest of them has waited.", oldestSeconds)
                .add(
                        "missed_messages_total",
                        "Messages removed or expired before their ack. An upper bound for an MQTT session.",
                        lag.missed())
                .add("consumers", "Consumers that are connected.", subscription.consumers());
    }

    private void addCertificate(CertificateStatus certificate) {
        out.scope("sluice_certificate_", "setting", certificate.setting())
                .add("expiry_timestamp_seconds", "When the certificate expires.", certificate.expires() / 1000);
    }

    /** Adds a series for each possible state, of which only the current one is 1. */
    private <S extends Enum<S>> void addState(String kind, String name, S current) {
        for (S state : EnumSet.allOf(current.getDeclaringClass())) {
            out.scope("sluice_" + kind + "_", kind, name, "state", state.toString())
                    .add("state", "1 for the " + kind + "'s state.", state == current ? 1 : 0);
        }
    }

    private void addProcess() {
        PrometheusWriter.Scope process = out.scope("process_");
        ProcessHandle.current()
                .info()
                .totalCpuDuration()
                .ifPresent(cpu -> process.add("cpu_seconds_total", "User and system time.", cpu.toMillis() / 1000.0));
        try {
            for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
                if (line.startsWith("VmRSS:")) {
                    long kibibytes = Long.parseLong(line.replaceAll("\\D", ""));
                    process.add("resident_memory_bytes", "Memory in use, mapped files included.", kibibytes * 1024);
                }
            }
        } catch (IOException withoutProc) {
            // The agent's own metrics are still worth having.
        }
    }
}
