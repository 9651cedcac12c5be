package dev.sluice.forward;

import dev.sluice.config.Settings;
import dev.sluice.store.Store;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.eclipse.microprofile.config.Config;
import org.eclipse.microprofile.reactive.messaging.spi.ConnectorFactory;

/** The uplink of each configured cluster. A cluster's name is the name of its channel. */
public final class ClusterContexts {
    private final Map<String, ClusterContext> byName = new TreeMap<>();

    public ClusterContexts(Store store, Settings settings) {
        settings.clusters()
                .forEach((name, cluster) -> byName.put(name, new ClusterContext(store, settings.name(), cluster)));
    }

    public ClusterContext of(Config channel) {
        return of(channel.getValue(ConnectorFactory.CHANNEL_NAME_ATTRIBUTE, String.class));
    }

    public ClusterContext of(String cluster) {
        return Objects.requireNonNull(byName.get(cluster));
    }

    Iterable<ClusterContext> all() {
        return byName.values();
    }
}
