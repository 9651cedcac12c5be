package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.store.Store;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.ClusterContexts;
import dev.sluice.upstream.Connectors;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** Forwards to all configured clusters, with one {@link ClusterForwarder} each. Thread-safe. */
public final class Forwarder implements AutoCloseable {
    private final Store store;
    private final LiveSettings settings;
    private final ClusterContexts contexts;
    private final ForwardingMemory memory;
    private final Map<String, ClusterForwarder> forwarders = new ConcurrentSkipListMap<>();

    public Forwarder(Store store, LiveSettings settings, ClusterContexts contexts) {
        this.store = store;
        this.settings = settings;
        this.contexts = contexts;
        this.memory = new ForwardingMemory(
                store.memory().forwarding(), settings.get().clusters().size());
    }

    public void start() {
        reconfigure(settings.get());
        settings.onChange(this::reconfigure);
    }

    /**
     * Stops forwarding to the clusters that these settings change or remove, after a short wait for their acks. It must
     * precede a reload's other steps, so that no message that follows the new settings is sent with a cluster's old
     * ones.
     */
    public void stopChanged(Settings next) {
        stop(forwarders.values().stream()
                .filter(forwarder -> !isUnchanged(forwarder.context(), next))
                .toList());
    }

    private static boolean isUnchanged(ClusterContext context, Settings next) {
        return !context.isRetired()
                && context.settings()
                        .equals(next.clusters().get(context.settings().name()));
    }

    private void reconfigure(Settings next) {
        stopChanged(next);
        forwarders.keySet().retainAll(next.clusters().keySet());
        memory.divideAmong(next.clusters().size());
        List<CompletableFuture<?>> applied = new ArrayList<>();
        for (ClusterContext context : contexts.all()) {
            ClusterForwarder running = forwarders.get(context.settings().name());
            if (running != null && !running.hasEnded()) {
                applied.add(running.reconfigureLanes());
            } else if (isUnchanged(context, next)) {
                startForwarder(context);
            }
        }
        applied.forEach(CompletableFuture::join);
    }

    private void startForwarder(ClusterContext context) {
        ClusterSettings cluster = context.settings();
        ClusterForwarder forwarder =
                new ClusterForwarder(store, settings, context, Connectors.forCluster(cluster), memory.newShare());
        // It is listed before it reads whether the cluster is paused, so that it misses no pause.
        forwarders.put(cluster.name(), forwarder);
        try {
            forwarder.start();
        } catch (RuntimeException e) {
            stop(List.of(forwarder));
            throw e;
        }
    }

    public boolean isConfigured(String cluster) {
        return forwarders.containsKey(cluster);
    }

    /** Returns null for a cluster that is not configured, which a reload can bring about at any time. */
    public @Nullable ClusterHealth health(String cluster) {
        ClusterForwarder forwarder = forwarders.get(cluster);
        return forwarder == null ? null : forwarder.health();
    }

    /** Returns null for a cluster that is not configured. */
    public @Nullable ClusterContext context(String cluster) {
        ClusterForwarder forwarder = forwarders.get(cluster);
        return forwarder == null ? null : forwarder.context();
    }

    /** Pauses or resumes a cluster. The setting survives restarts. */
    public CompletableFuture<?> pause(ClusterContext cluster, boolean pause) {
        return cluster.savePaused(pause).thenCompose(saved -> {
            ClusterForwarder forwarder = forwarders.get(cluster.settings().name());
            return forwarder == null
                    ? CompletableFuture.completedFuture(true)
                    : forwarder.pause(pause).thenApply(applied -> true);
        });
    }

    /** Tries a failing cluster again at once if the key names one of its files, which has been renewed. */
    public void onFileRenewed(String key) {
        for (ClusterForwarder forwarder : forwarders.values()) {
            if (key.startsWith(forwarder.context().settings().key(""))) {
                if (forwarder.health().error() != null) {
                    forwarder.sendNow();
                }
                forwarder.context().retryNow();
            }
        }
    }

    /** Ends every linger, and tries blocked topics, clusters, mirrors and status reports again at once. */
    public void sendNow() {
        for (ClusterForwarder forwarder : forwarders.values()) {
            forwarder.sendNow();
            forwarder.context().retryNow();
        }
    }

    private static void stop(Collection<ClusterForwarder> stopping) {
        stopping.forEach(ClusterForwarder::requestStop);
        stopping.forEach(ClusterForwarder::awaitStop);
    }

    @Override
    public void close() {
        stop(forwarders.values());
    }
}
