package dev.sluice.forward;

import dev.sluice.config.Settings;
import dev.sluice.store.Store;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Forwards to all configured clusters, with one {@link ClusterForwarder} each. Thread-safe. */
public final class Forwarder implements AutoCloseable {
    private final Map<String, ClusterForwarder> forwarders = new TreeMap<>();

    /** {@code connectors} gives the connector for each type of cluster. */
    public Forwarder(
            Store store, Settings settings, ClusterContexts contexts, Function<String, OutboundConnector> connectors) {
        for (ClusterContext context : contexts.all()) {
            forwarders.put(
                    context.settings().name(),
                    new ClusterForwarder(
                            store,
                            settings,
                            context,
                            connectors.apply(context.settings().type())));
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

    /** Returns the bytes written to a cluster since the agent started. */
    public long wireBytes(String cluster) {
        return forwarderOf(cluster).context().wireBytes();
    }

    /** Pauses or resumes a cluster. The setting survives restarts. */
    public CompletableFuture<?> pause(String cluster, boolean pause) {
        return forwarderOf(cluster).pause(pause);
    }

    /** Makes all lingering messages eligible to be sent now. */
    public void endLinger() {
        forwarders.values().forEach(ClusterForwarder::endLinger);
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
