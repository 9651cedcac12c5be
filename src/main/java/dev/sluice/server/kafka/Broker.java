package dev.sluice.server.kafka;

import dev.sluice.config.Settings;
import dev.sluice.intake.Intake;
import dev.sluice.store.Store;
import dev.sluice.store.state.KafkaProducerStateStore;
import dev.sluice.upstream.UpstreamException;
import io.vertx.core.Context;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.impl.NetSocketInternal;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** The request handlers and the state that all connections share. Confined to one event loop. */
public final class Broker implements AutoCloseable {
    static final long TICK_MILLIS = 10_000;
    private static final long TICKS_PER_SWEEP = TimeUnit.HOURS.toMillis(1) / TICK_MILLIS;

    final Settings settings;
    final Executor eventLoop;
    final RequestMemoryPool memory = new RequestMemoryPool();
    final RefusalLog refusals = new RefusalLog();
    final MetadataHandler metadata;
    final TransactionCoordinator coordinator;
    final ProduceHandler produce;

    private final Context context;
    private final Store store;
    private final Set<Connection> connections = new HashSet<>();
    private long ticks;
    private long timer = -1;

    public Broker(Context context, Settings settings, Store store, Intake intake) {
        this.context = context;
        this.settings = settings;
        this.store = store;
        this.eventLoop = task -> context.runOnContext(unused -> task.run());
        this.metadata = new MetadataHandler(settings, store);
        ProducerStateManager producerStates = new ProducerStateManager();
        this.coordinator = new TransactionCoordinator(
                store, intake, producerStates, eventLoop, settings.kafka().maxTransactionBytes());
        this.produce = new ProduceHandler(
                context.owner(),
                eventLoop,
                new BatchReader(settings, intake),
                new BatchAppender(store, intake, producerStates, coordinator),
                refusals);
    }

    public void start() {
        timer = context.owner().setPeriodic(0, TICK_MILLIS, unused -> tick());
    }

    public void accept(NetSocket socket) {
        int limit = settings.kafka().maxConnections();
        if (connections.size() >= limit) {
            refusals.log(socket.remoteAddress(), "sluice.kafka.max-connections is " + limit + ", and all are in use");
            socket.close();
            return;
        }
        Connection connection = new Connection(this, (NetSocketInternal) socket);
        connections.add(connection);
        connection.start(() -> connections.remove(connection));
    }

    public void handshakeFailed(Throwable error) {
        refusals.log("a client", "the TLS handshake failed: " + UpstreamException.rootMessage(error));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The writer logs a failure, and a later tick tries again.
    void tick() {
        List.copyOf(connections).forEach(Connection::tick);
        coordinator.abortTimedOutTransactions();
        if (ticks++ % TICKS_PER_SWEEP == 0) {
            KafkaProducerStateStore.deleteExpired(store);
        }
    }

    @Override
    public void close() {
        context.owner().cancelTimer(timer);
    }
}
