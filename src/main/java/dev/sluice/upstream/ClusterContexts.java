package dev.sluice.upstream;

import dev.sluice.config.LiveSettings;
import dev.sluice.store.Store;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The context of each configured cluster, which forwarding, mirrors and status reports share. */
public final class ClusterContexts implements AutoCloseable {
    private final Map<String, ClusterContext> byName = new TreeMap<>();

    public ClusterContexts(Store store, LiveSettings settings) {
        settings.get()
                .clusters()
                .forEach((name, cluster) -> byName.put(
                        name, new ClusterContext(store, settings.get().name(), cluster)));
    }

    public ClusterContext of(String cluster) {
        return Objects.requireNonNull(byName.get(cluster));
    }

    public Iterable<ClusterContext> all() {
        return byName.values();
    }

    /** Saves the traffic counters. */
    @Override
    public void close() {
        byName.values().forEach(context -> context.trafficRecorder().save());
    }
}
