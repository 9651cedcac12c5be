package dev.sluice;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.forward.Forwarder;
import dev.sluice.intake.Intake;
import dev.sluice.monitor.Monitor;
import dev.sluice.mqtt.delivery.MqttDelivery;
import dev.sluice.reload.ConfigSnapshot;
import dev.sluice.reload.Reloader;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TimeSource;
import dev.sluice.server.AcceptLimit;
import dev.sluice.server.ServerTls;
import dev.sluice.server.http.HttpListener;
import dev.sluice.server.kafka.KafkaListener;
import dev.sluice.server.mqtt.MqttListener;
import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.state.AgentName;
import dev.sluice.subscription.Subscriptions;
import dev.sluice.table.Tables;
import dev.sluice.upstream.ClusterContexts;
import dev.sluice.upstream.Connectors;
import io.quarkus.arc.Unremovable;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.quarkus.vertx.http.HttpServerStart;
import io.smallrye.health.api.Wellness;
import io.vertx.core.Vertx;
import io.vertx.ext.web.Router;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.event.ObservesAsync;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.HealthCheckResponseBuilder;
import org.eclipse.microprofile.health.Readiness;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The running agent: its parts, and the order in which they start and stop. */
@Singleton
public class Agent {
    private static final Logger LOG = Logger.getLogger(Agent.class);

    private record Prepared(ConfigSnapshot config, LiveSettings settings, Store store) {}

    private static volatile @Nullable Prepared prepared;

    private final LiveSettings settings;
    private final Store store;
    private final Tables tables;
    private final Subscriptions subscriptions;
    private final Intake intake;
    private final ClusterContexts contexts;
    private final EventLoopSupervision eventLoops;
    private @Nullable MqttDelivery delivery;
    /** The running parts, in the order in which they stop: the last one started comes first. */
    private final Deque<AutoCloseable> started = new ArrayDeque<>();

    /**
     * Runs the steps that can fail through a user's mistake. They run before Quarkus starts, so that the error is one
     * plain line.
     */
    public static void prepare(ConfigSnapshot config, Settings settings) {
        check(settings);
        LiveSettings live = new LiveSettings(settings);
        Store store = Store.open(live, TimeSource.SYSTEM);
        KafkaListener.checkPort(settings);
        MqttListener.checkPort(settings);
        prepared = new Prepared(config, live, store);
    }

    /** From now on, the failure of a vital part of the prepared agent ends the process. */
    public static void supervise() {
        Supervisor.global().start(Objects.requireNonNull(prepared).store::isUsingDisk, Halt::now);
    }

    /**
     * Checks the parts of the configuration that need a client or a certificate. Opens neither the store nor a port.
     */
    public static void check(Settings settings) {
        settings.clusters()
                .values()
                .forEach(cluster -> Connectors.forCluster(cluster).validate(cluster));
        settings.access().tls().ifPresent(ServerTls::check);
    }

    Agent(Vertx vertx) {
        Prepared parts = Objects.requireNonNull(prepared, "start the agent with: sluice run");
        settings = parts.settings;
        store = parts.store;
        contexts = store.retryAfterRepair(() -> new ClusterContexts(store, settings));
        tables = store.retryAfterRepair(() -> new Tables(store, settings, contexts::trafficOf));
        subscriptions = store.retryAfterRepair(() -> new Subscriptions(store, settings));
        intake = new Intake(store, settings, tables::checkWritable);
        eventLoops = new EventLoopSupervision(vertx, Supervisor.global());
        // MQTT's sessions are saved after the tables have stopped, so that they miss none of the last changes.
        List.<AutoCloseable>of(eventLoops, store, contexts, this::closeDelivery, tables, subscriptions, intake)
                .forEach(started::push);
    }

    private void closeDelivery() {
        if (delivery != null) {
            delivery.close();
        }
    }

    @Produces
    @Singleton
    @Unremovable
    HttpServerOptionsCustomizer httpOptions() {
        return HttpListener.serverOptions(settings);
    }

    /** An offline cluster does not make the agent unhealthy, because keeping messages during an outage is its job. */
    @Produces
    @Singleton
    @Readiness
    HealthCheck storeHealth() {
        return () -> {
            StoreException failure = store.failure();
            String refusal = store.quota().refusalReason();
            String error =
                    failure != null ? failure.getMessage() : store.quota().refusesSmallTopics() ? refusal : null;
            HealthCheckResponseBuilder health =
                    HealthCheckResponse.named("store").status(error == null);
            if (hidesHealthDetails()) {
                return health.build();
            }
            if (error != null) {
                health.withData("error", error);
            } else if (refusal != null) {
                // A topic that floods the store must not keep the senders of other topics away.
                health.withData("warning", "the largest topics are refused: " + refusal);
            }
            // Past damage is reported, but it is no reason to restart the agent or to keep senders away.
            List<String> damage = store.damageReports();
            return (damage.isEmpty() ? health : health.withData("damage", String.join(" ", damage))).build();
        };
    }

    /** This is no liveness check, because the agent exits by itself when a restart would help. */
    @Produces
    @Singleton
    @Wellness
    HealthCheck threadHealth() {
        return () -> {
            List<String> problems = Supervisor.global().problems();
            HealthCheckResponseBuilder health =
                    HealthCheckResponse.named("threads").status(problems.isEmpty());
            return (problems.isEmpty() || hidesHealthDetails()
                            ? health
                            : health.withData("error", String.join("; ", problems)))
                    .build();
        };
    }

    /** A health check needs no token, and its details may name topics and tables that not every client may read. */
    private boolean hidesHealthDetails() {
        return !settings.get().access().clients().isEmpty();
    }

    void onListening(@ObservesAsync HttpServerStart event) {
        eventLoops.forEachPort(eventLoops::watchPort);
        eventLoops.forEachPort(port -> AcceptLimit.install(port, settings));
    }

    void start(@Observes StartupEvent event, Vertx vertx, Router router) {
        Settings initial = settings.get();
        initial.clusters().values().forEach(Agent::logIgnoredSettings);
        // The start does not wait for this, because it must succeed on a full disk too.
        var unusedWrite =
                store.update(commit -> AgentName.write(commit, settings.get().name()));
        subscriptions.start();
        intake.onAcknowledgedImport((commit, imported) ->
                subscriptions.skip(commit, imported.subscriptions(), imported.topic(), imported.positions()));
        Forwarder forwarder = new Forwarder(store, settings, contexts);
        Monitor monitor = new Monitor(vertx, settings, store, tables, subscriptions, forwarder, contexts);
        delivery = initial.mqtt().enabled()
                ? new MqttDelivery(store, settings, subscriptions, tables, monitor.mqtt())
                : null;
        intake.start();
        KafkaListener listener = new KafkaListener(vertx, settings, store, intake, subscriptions);
        forwarder.start();
        started.push(forwarder);
        tables.start(contexts);
        monitor.start();
        started.push(monitor);
        listener.start();
        started.push(listener);
        if (delivery != null) {
            MqttListener mqtt = new MqttListener(vertx, settings, store, intake, delivery, monitor.mqtt());
            mqtt.start();
            started.push(mqtt);
        }
        store.startTrimming();
        Reloader reloader = new Reloader(
                Objects.requireNonNull(prepared).config,
                settings,
                new Reloader.Hooks(Agent::check, next -> prepareReload(next, forwarder), forwarder::onFileRenewed));
        new HttpListener(settings, store, intake, tables, subscriptions, forwarder, monitor, reloader).start(router);
        reloader.start();
        started.push(reloader);
        HangupSignal.handleWith(() -> {
            var unused = reloader.reload();
        });
        LOG.infof(
                "Agent %s keeps its messages in %s and forwards to %s",
                initial.name(),
                initial.storePath().toAbsolutePath(),
                initial.clusters().isEmpty()
                        ? "no cluster yet"
                        : String.join(", ", initial.clusters().keySet()));
    }

    private void prepareReload(Settings next, Forwarder forwarder) {
        forwarder.stopChanged(next);
        intake.reconfigure(next);
        next.clusters().values().stream()
                .filter(cluster -> !settings.get().clusters().containsValue(cluster))
                .forEach(Agent::logIgnoredSettings);
    }

    private static void logIgnoredSettings(ClusterSettings cluster) {
        List<String> names = Connectors.forCluster(cluster).ignoredClientSettings(cluster);
        if (!names.isEmpty()) {
            LOG.warnf("These settings under %s have no effect: %s", cluster.key("client"), String.join(", ", names));
        }
    }

    void stop(@Observes ShutdownEvent event) throws Exception {
        for (AutoCloseable part : started) {
            part.close();
        }
    }
}
