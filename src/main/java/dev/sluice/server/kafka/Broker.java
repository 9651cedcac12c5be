package dev.sluice.server.kafka;

import dev.sluice.config.LiveSettings;
import dev.sluice.intake.Intake;
import dev.sluice.runtime.Throwables;
import dev.sluice.server.access.AccessControl;
import dev.sluice.server.access.RefusalLog;
import dev.sluice.server.access.Session;
import dev.sluice.server.kafka.fetch.FetchHandler;
import dev.sluice.server.kafka.fetch.PartitionLogs;
import dev.sluice.server.kafka.group.GroupCoordinator;
import dev.sluice.server.kafka.produce.ProduceHandler;
import dev.sluice.server.kafka.protocol.RequestMemoryPool;
import dev.sluice.server.kafka.state.BatchAppender;
import dev.sluice.server.kafka.state.ProducerStateManager;
import dev.sluice.server.kafka.state.TransactionCoordinator;
import dev.sluice.store.Store;
import dev.sluice.store.state.KafkaProducerStateStore;
import dev.sluice.subscription.Subscriptions;
import io.vertx.core.Context;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.impl.NetSocketInternal;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** The request handlers and the state that all connections share. Confined to one event loop. */
final class Broker implements AutoCloseable {
    private static final long TICKS_PER_EXPIRATION = TimeUnit.HOURS.toMillis(1) / Connection.TICK_MILLIS;

    private final Context context;
    private final Executor eventLoop;
    private final LiveSettings settings;
    private final Store store;
    private final KafkaApis.Handlers handlers;
    private final PartitionLogs logs;
    private final RequestMemoryPool memory;
    private final RefusalLog refusals = new RefusalLog("Kafka");
    private final AccessControl access;
    private final Set<Connection> connections = new HashSet<>();
    private long ticks;
    private long timer = -1;

    Broker(Context context, LiveSettings settings, Store store, Intake intake, Subscriptions subscriptions) {
        this.context = context;
        this.settings = settings;
        this.store = store;
        this.access = new AccessControl(settings, refusals);
        this.memory = new RequestMemoryPool(store.memory());
        this.eventLoop = task -> context.runOnContext(unused -> task.run());
        ProducerStateManager producerStates = new ProducerStateManager(store);
        TransactionCoordinator coordinator = new TransactionCoordinator(
                store, intake, producerStates, eventLoop, settings.get().kafka().maxTransactionBytes());
        BatchAppender appender = new BatchAppender(store, intake, producerStates, coordinator);
        this.logs = new PartitionLogs(store, settings, eventLoop);
        MetadataHandler metadata = new MetadataHandler(settings, store, logs.epochs);
        GroupCoordinator groups =
                new GroupCoordinator(context.owner(), eventLoop, settings, store, subscriptions, logs);
        FetchHandler fetch = new FetchHandler(logs, settings.get().name(), groups, metadata::forgetRequest);
        this.handlers = new KafkaApis.Handlers(
                metadata,
                new ProduceHandler(context.owner(), eventLoop, settings, intake, appender),
                coordinator,
                fetch,
                groups);
    }

    void start() {
        timer = context.owner().setPeriodic(0, Connection.TICK_MILLIS, unused -> tick());
    }

    void accept(NetSocket socket) {
        int limit = settings.get().kafka().maxConnections();
        if (connections.size() >= limit) {
            refusals.log(socket.remoteAddress(), "sluice.kafka.max-connections is " + limit + ", and all are in use");
            socket.close();
            return;
        }
        Session session = access.newSession(socket.remoteAddress(), socket.localAddress(), socket.sslSession());
        KafkaApis apis = new KafkaApis(handlers, settings, session, socket.localAddress());
        Connection connection = new Connection((NetSocketInternal) socket, apis, eventLoop, memory, session);
        connections.add(connection);
        connection.start(() -> connections.remove(connection));
    }

    void handshakeFailed(Throwable error) {
        refusals.log("a client", "the TLS handshake failed: " + Throwables.rootMessage(error));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The writer logs a failure, and a later tick tries again.
    void tick() {
        List.copyOf(connections).forEach(Connection::tick);
        handlers.coordinator().abortTimedOutTransactions();
        logs.tick();
        handlers.groups().tick();
        if (ticks++ % TICKS_PER_EXPIRATION == 0) {
            KafkaProducerStateStore.deleteExpired(store);
        }
    }

    @Override
    public void close() {
        context.owner().cancelTimer(timer);
        logs.close();
    }
}
