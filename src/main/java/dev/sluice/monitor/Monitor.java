package dev.sluice.monitor;

import dev.sluice.config.Settings;
import dev.sluice.forward.Forwarder;
import dev.sluice.forward.Uplinks;
import dev.sluice.store.Store;
import dev.sluice.table.Tables;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import io.vertx.core.Vertx;
import java.util.function.Function;

/** Watches the agent. */
public final class Monitor implements AutoCloseable {
    public Monitor(
            Vertx vertx,
            Settings settings,
            Store store,
            Tables tables,
            Forwarder forwarder,
            Uplinks uplinks,
            Function<String, OutboundConnector> connectors) {}

    public void start() {}

    @Override
    public void close() {}
}
