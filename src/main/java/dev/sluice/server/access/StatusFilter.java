package dev.sluice.server.access;

import com.google.common.collect.Maps;
import dev.sluice.monitor.AgentStatus;
import dev.sluice.monitor.ClusterStatus;
import dev.sluice.monitor.Monitor;
import dev.sluice.monitor.StatusHistory;
import dev.sluice.monitor.StoreStatus;
import dev.sluice.table.TableStatus;
import java.util.List;
import java.util.Map;

/**
 * Shows a client only the part of the status that it may read. The counts cover only its topics. Texts that could name
 * other topics or tables are left out, unless it may read them all. The log's errors are for administrators alone.
 */
public final class StatusFilter {
    private static final String HIDDEN_DAMAGE = "an administrator can see what was lost";

    private StatusFilter() {}

    /** See {@link Monitor#status}. */
    public static AgentStatus status(Monitor monitor, Client client) {
        AgentStatus status = monitor.status(client::mayRead, client::maySee);
        if (!client.isRestricted()) {
            return status;
        }
        boolean readsAll = client.mayReadAllTopics() && client.mayUseAllTables();
        return new AgentStatus(
                status.name(),
                status.version(),
                status.time(),
                status.uptimeMillis(),
                readsAll ? status.clusters() : Maps.transformValues(status.clusters(), StatusFilter::withoutErrors),
                status.topics(),
                tables(status.tables(), client),
                status.subscriptions(),
                status.delayed(),
                status.unbound(),
                readsAll ? status.store() : withoutReports(status.store()),
                readsAll ? status.problems() : List.of(),
                List.of(),
                status.certificates(),
                readsAll ? status.mqtt() : null);
    }

    public static Map<String, TableStatus> tables(Map<String, TableStatus> all, Client client) {
        return Maps.filterKeys(all, client::mayUseTable);
    }

    /** The history has only each cluster's totals, from which other topics cannot be taken out. */
    public static StatusHistory history(StatusHistory history, Client client) {
        return client.mayReadAllTopics()
                ? history
                : new StatusHistory(history.samples().stream()
                        .map(sample -> new StatusHistory.Sample(sample.ageMillis(), sample.usedBytes(), Map.of()))
                        .toList());
    }

    private static ClusterStatus withoutErrors(ClusterStatus cluster) {
        return new ClusterStatus(
                cluster.state(),
                null,
                cluster.backlog(),
                cluster.sentBytes(),
                cluster.receivedBytes(),
                cluster.lanes(),
                cluster.worstLanes(),
                null,
                cluster.budget());
    }

    private static StoreStatus withoutReports(StoreStatus store) {
        return new StoreStatus(
                store.usedBytes(),
                store.maxBytes(),
                store.freeBytes(),
                store.syncs(),
                store.damage().isEmpty() ? List.of() : List.of(HIDDEN_DAMAGE),
                store.error(),
                store.nearlyFull(),
                store.fullInMillis());
    }
}
