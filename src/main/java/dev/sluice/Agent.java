package dev.sluice;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.Settings;
import dev.sluice.config.TopicSettings;
import dev.sluice.forward.Forwarder;
import dev.sluice.forward.Uplinks;
import dev.sluice.http.HttpDoor;
import dev.sluice.intake.Intake;
import dev.sluice.kafka.KafkaConnector;
import dev.sluice.pulsar.PulsarConnector;
import dev.sluice.store.Retention;
import dev.sluice.store.Store;
import dev.sluice.store.StoreException;
import dev.sluice.store.TimeSource;
import dev.sluice.table.Tables;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.smallrye.reactive.messaging.connector.OutboundConnector;
import io.vertx.core.Vertx;
import io.vertx.ext.web.Router;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Any;
import jakarta.enterprise.inject.Instance;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.Objects;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.Readiness;
import org.eclipse.microprofile.reactive.messaging.spi.ConnectorLiteral;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The running agent: its parts, and the order in which they start and stop. */
@Singleton
public class Agent {
    private static final Logger LOG = Logger.getLogger(Agent.class);

    private record Prepared(Settings settings, Store store) {}

    private static volatile @Nullable Prepared prepared;

    private final Settings settings;
    private final Store store;
    private final Tables tables;
    private final Intake intake;
    private final Uplinks uplinks;
    private @Nullable Forwarder forwarder;

    /** Does all that a user's mistake can make fail, before Quarkus starts, so that the error is one plain line. */
    public static void prepare(Settings settings) {
        for (ClusterSettings cluster : settings.clusters().values()) {
            if (cluster.type().equals("kafka")) {
                KafkaConnector.check(cluster);
            } else {
                PulsarConnector.check(cluster);
            }
        }
        Store store = Store.open(
                settings.storePath(),
                settings.maxStoreBytes(),
                topic -> retention(settings.topic(topic)),
                TimeSource.SYSTEM);
        prepared = new Prepared(settings, store);
    }

    private static Retention retention(TopicSettings topic) {
        return new Retention(topic.retentionMillis(), topic.localRetentionMillis());
    }

    Agent() {
        Prepared parts = Objects.requireNonNull(prepared, "start the agent with: sluice run");
        settings = parts.settings;
        store = parts.store;
        tables = new Tables(store, settings.tables());
        intake = new Intake(store, settings);
        uplinks = new Uplinks(store, settings);
    }

    @Produces
    @Singleton
    Uplinks uplinks() {
        return uplinks;
    }

    /** A lost uplink is no ill health: keeping messages through one is the agent's job. */
    @Produces
    @Singleton
    @Readiness
    HealthCheck storeHealth() {
        return () -> {
            StoreException failure = store.failure();
            return failure == null
                    ? HealthCheckResponse.up("store")
                    : HealthCheckResponse.named("store")
                            .down()
                            .withData("error", failure.getMessage())
                            .build();
        };
    }

    void start(@Observes StartupEvent event, Vertx vertx, Router router, @Any Instance<OutboundConnector> connectors) {
        intake.start();
        store.startTrimming();
        forwarder = new Forwarder(
                store,
                settings,
                uplinks,
                type -> connectors.select(ConnectorLiteral.of("sluice-" + type)).get());
        forwarder.start();
        IdleMemory.watch(vertx);
        router.route().order(Integer.MIN_VALUE / 2).handler(new HttpDoor(settings, store, intake, tables, forwarder));
        LOG.infof(
                "Agent %s keeps its messages in %s and forwards to %s",
                settings.name(),
                settings.storePath().toAbsolutePath(),
                settings.clusters().isEmpty()
                        ? "no cluster yet"
                        : String.join(", ", settings.clusters().keySet()));
    }

    void stop(@Observes ShutdownEvent event) {
        if (forwarder != null) {
            forwarder.close();
        }
        intake.close();
        store.close();
    }
}
