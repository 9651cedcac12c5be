package dev.sluice.server.mqtt;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.MqttSettings;
import dev.sluice.config.Settings;
import dev.sluice.intake.Intake;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.mqtt.delivery.MqttDelivery;
import dev.sluice.server.ListeningPort;
import dev.sluice.server.ServerTls;
import dev.sluice.server.mqtt.outbound.Outbound;
import dev.sluice.store.Store;
import dev.sluice.store.state.MqttInboundStore;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.impl.ContextInternal;
import io.vertx.core.impl.VertxInternal;
import io.vertx.core.net.NetServer;
import io.vertx.core.net.NetServerOptions;
import java.util.concurrent.CompletableFuture;
import org.jboss.logging.Logger;

/** The MQTT listener's server socket and TLS. {@link Broker} serves the connections. */
public final class MqttListener implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(MqttListener.class);

    /** After a restart, all devices connect at once. */
    private static final int ACCEPT_BACKLOG = 4_096;

    private final ContextInternal context;
    private final LiveSettings settings;
    private final Store store;
    private final Broker broker;
    private final NetServer server;

    /** Only for an agent whose settings enable MQTT. */
    public MqttListener(
            Vertx vertx,
            LiveSettings settings,
            Store store,
            Intake intake,
            MqttDelivery delivery,
            MqttCounters counters) {
        this.context = ((VertxInternal) vertx).createEventLoopContext();
        this.settings = settings;
        this.store = store;
        Outbound outbound = new Outbound(settings, delivery, store.memory().connections());
        this.broker = new Broker(context.nettyEventLoop(), settings, store, intake, outbound, counters);
        this.server = vertx.createNetServer(options())
                .connectHandler(broker::accept)
                .exceptionHandler(broker::handshakeFailed);
    }

    /** Refuses an address on which the listener could not start. */
    public static void checkPort(Settings settings) {
        MqttSettings mqtt = settings.mqtt();
        if (mqtt.enabled()) {
            ListeningPort.check("sluice.mqtt", mqtt.host(), mqtt.port());
        }
    }

    private NetServerOptions options() {
        // TCP's own keep-alive finds the dead connections of clients that have turned MQTT's off.
        NetServerOptions options = new NetServerOptions()
                .setHost(settings.get().mqtt().host())
                .setPort(settings.get().mqtt().port())
                .setAcceptBacklog(ACCEPT_BACKLOG)
                .setTcpNoDelay(true)
                .setTcpKeepAlive(true);
        ServerTls.configure(options, settings);
        return options;
    }

    public void start() {
        var unusedWrite = store.update(commit ->
                broker.counters.dropped(MqttCounters.Reason.NOT_STORED, MqttInboundStore.takeWaitingAtQos0(commit)));
        // A server's connections share the event loop on which it starts to listen.
        Promise<NetServer> listening = Promise.promise();
        context.runOnContext(unused -> {
            broker.publishing.wills().start();
            server.listen().onComplete(listening);
        });
        listening.future().toCompletionStage().toCompletableFuture().join();
        LOG.infof("MQTT clients can connect to %s:%d", settings.get().mqtt().host(), server.actualPort());
    }

    private void onEventLoop(Runnable action) {
        CompletableFuture.runAsync(action, broker.eventLoop).join();
    }

    /** Acknowledges what has been read before it closes the connections, so that a restart repeats no message. */
    @Override
    public void close() {
        onEventLoop(broker::beginStop);
        // A connection may have read more than fits into one round of writes.
        long stored;
        do {
            stored = broker.counters.storedCount();
            // This waits for the earlier writes, and goes on if the store has failed.
            store.update(commit -> {}).handle((done, error) -> true).join();
            onEventLoop(broker.publishing::flush);
        } while (broker.counters.storedCount() > stored);
        CompletableFuture.completedFuture(broker)
                .thenComposeAsync(Broker::closeConnections, broker.eventLoop)
                .join();
        server.close().toCompletionStage().toCompletableFuture().join();
    }
}
