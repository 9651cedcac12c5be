package dev.sluice.kafka;

import dev.sluice.config.ConfigException;
import dev.sluice.config.ListenerSettings;
import dev.sluice.config.Pem;
import dev.sluice.config.Settings;
import dev.sluice.intake.Intake;
import dev.sluice.kafka.listener.Broker;
import dev.sluice.store.Store;
import io.vertx.core.Vertx;
import io.vertx.core.net.NetServer;
import io.vertx.core.net.NetServerOptions;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The door for Kafka's producers: its port and its TLS. {@link Broker} has what is said through it. */
public final class KafkaListener implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(KafkaListener.class);

    /** As a broker's. Clients hang up by themselves a minute sooner. */
    private static final int IDLE_MINUTES = 10;

    private final Vertx vertx;
    private final Settings settings;
    private final Broker broker;
    private @Nullable NetServer server;

    public KafkaListener(Vertx vertx, Settings settings, Store store, Intake intake) {
        this.vertx = vertx;
        this.settings = settings;
        this.broker = new Broker(vertx.getOrCreateContext(), settings, store, intake);
    }

    /** Refuses, before Quarkus starts, what a user's mistake would make fail later. It opens no port. */
    public static void check(Settings settings) {
        if (settings.kafka().enabled()) {
            options(settings);
        }
    }

    /** Refuses an address on which the listener could not start. */
    public static void checkPort(Settings settings) {
        ListenerSettings listener = settings.kafka();
        if (!listener.enabled()) {
            return;
        }
        try (ServerSocket trial = new ServerSocket()) {
            trial.bind(new InetSocketAddress(listener.host(), listener.port()));
        } catch (IOException e) {
            throw new ConfigException(
                    "sluice.kafka.port",
                    "cannot listen on " + listener.host() + ":" + listener.port() + " (" + e.getMessage()
                            + "); choose another, or set sluice.kafka.enabled=false");
        }
    }

    /** Call it on the thread that created the listener, so that the connections get the broker's event loop. */
    public void start() {
        // Even a listener that is switched off may have left transactions open.
        broker.start();
        if (settings.kafka().enabled()) {
            server = vertx.createNetServer(options(settings))
                    .connectHandler(broker::accept)
                    .exceptionHandler(broker::handshakeFailed);
            server.listen().toCompletionStage().toCompletableFuture().join();
            LOG.infof("Kafka producers can send to %s:%d", settings.kafka().host(), server.actualPort());
        }
    }

    private static NetServerOptions options(Settings settings) {
        NetServerOptions options = new NetServerOptions()
                .setHost(settings.kafka().host())
                .setPort(settings.kafka().port())
                .setTcpNoDelay(true)
                .setIdleTimeout(IDLE_MINUTES)
                .setIdleTimeoutUnit(TimeUnit.MINUTES);
        settings.access().tls().ifPresent(tls -> Pem.secure(options, tls));
        return options;
    }

    @Override
    public void close() {
        broker.close();
        if (server != null) {
            server.close().toCompletionStage().toCompletableFuture().join();
        }
    }
}
