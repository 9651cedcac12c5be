package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.LiveSettings;
import dev.sluice.store.Store;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ClusterContexts;
import dev.sluice.upstream.Connectors;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.budget.BudgetStatus;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Forwards to all configured clusters, with one {@link ClusterForwarder} each. Thread-safe. */
public final class Forwarder implements AutoCloseable {
    private final Map<String, ClusterForwarder> forwarders = new TreeMap<>();

    public Forwarder(Store store, LiveSettings settings, ClusterContexts contexts) {
        ForwardingMemory memory = new ForwardingMemory(
                store.memory().forwarding(), settings.get().clusters().size());
        for (ClusterContext context : contexts.all()) {
            ClusterSettings cluster = context.settings();
            forwarders.put(
                    cluster.name(),
                    new ClusterForwarder(store, settings, context, Connectors.forCluster(cluster), memory.newShare()));
        }
    }

    public void start() {
        forwarders.values().forEach(ClusterForwarder::start);
    }

    public boolean isConfigured(String cluster) {
        return forwarders.containsKey(cluster);
    }

    public ClusterHealth health(String cluster) {
        return forwarderOf(cluster).health();
    }

    public Traffic traffic(String cluster) {
        return forwarderOf(cluster).context().traffic();
    }

    /** Returns null if the cluster has no monthly budget. */
    public @Nullable BudgetStatus budget(String cluster) {
        return forwarderOf(cluster).context().trafficRecorder().budget().status();
    }

    /** Pauses or resumes a cluster. The setting survives restarts. */
    public CompletableFuture<?> pause(String cluster, boolean pause) {
        return forwarderOf(cluster).pause(pause);
    }

    /** Ends every linger, and tries blocked topics, clusters, mirrors and status reports again at once. */
    public void sendNow() {
        for (ClusterForwarder forwarder : forwarders.values()) {
            forwarder.sendNow();
            forwarder.context().retryNow();
        }
    }

    private ClusterForwarder forwarderOf(String cluster) {
        return Objects.requireNonNull(forwarders.get(cluster), cluster);
    }

    @Override
    public void close() {
        forwarders.values().forEach(ClusterForwarder::requestStop);
        forwarders.values().forEach(ClusterForwarder::awaitStop);
    }
}
