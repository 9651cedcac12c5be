package dev.sluice.forward;

import dev.sluice.config.Settings;
import dev.sluice.store.Store;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The senders of all configured clusters. Any thread may call it. */
public final class Forwarder implements AutoCloseable {
    private final Map<String, Sender> senders = new TreeMap<>();

    /** {@code connectors} gives the connector for each type of cluster. */
    public Forwarder(Store store, Settings settings, Uplinks uplinks, Function<String, OutboundConnector> connectors) {
        for (Uplink uplink : uplinks.all()) {
            senders.put(
                    uplink.settings().name(),
                    new Sender(
                            store,
                            settings,
                            uplink,
                            connectors.apply(uplink.settings().type())));
        }
    }

    public void start() {
        senders.values().forEach(Sender::start);
    }

    public boolean isConfigured(String cluster) {
        return senders.containsKey(cluster);
    }

    public Condition condition(String cluster) {
        return sender(cluster).condition();
    }

    /** The bytes written to a cluster since the agent started. */
    public long wireBytes(String cluster) {
        return sender(cluster).uplink().wireBytes();
    }

    /** Pauses or resumes a cluster, until told otherwise and across restarts. */
    public CompletableFuture<?> pause(String cluster, boolean pause) {
        return sender(cluster).pause(pause);
    }

    /** Ends the linger of all that is waiting. */
    public void hurry() {
        senders.values().forEach(Sender::hurry);
    }

    private Sender sender(String cluster) {
        return Objects.requireNonNull(senders.get(cluster), cluster);
    }

    @Override
    public void close() {
        senders.values().forEach(Sender::requestStop);
        senders.values().forEach(Sender::awaitStop);
    }
}
