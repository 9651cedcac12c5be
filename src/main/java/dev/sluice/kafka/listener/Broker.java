package dev.sluice.kafka.listener;

import dev.sluice.config.Settings;
import dev.sluice.forward.Fault;
import dev.sluice.intake.Intake;
import dev.sluice.store.ProducerNotes;
import dev.sluice.store.Store;
import io.vertx.core.Context;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.impl.NetSocketInternal;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** What all connections share. It belongs to one event loop. */
public final class Broker implements AutoCloseable {
    static final long TICK_MILLIS = 10_000;
    private static final long TICKS_PER_SWEEP = TimeUnit.HOURS.toMillis(1) / TICK_MILLIS;

    final Settings settings;
    final Executor loop;
    final Memory memory = new Memory();
    final Complaints complaints = new Complaints();
    final Topology topology;
    final Coordinator coordinator;
    final Produce produce;

    private final Context context;
    private final Store store;
    private final Set<Connection> connections = new HashSet<>();
    private long ticks;
    private long timer = -1;

    public Broker(Context context, Settings settings, Store store, Intake intake) {
        this.context = context;
        this.settings = settings;
        this.store = store;
        this.loop = task -> context.runOnContext(unused -> task.run());
        this.topology = new Topology(settings, store);
        Producers producers = new Producers();
        this.coordinator =
                new Coordinator(store, intake, producers, loop, settings.kafka().maxTransactionBytes());
        this.produce = new Produce(
                context.owner(),
                loop,
                new BatchReader(settings, intake),
                new BatchWriter(store, intake, producers, coordinator),
                complaints);
    }

    public void start() {
        timer = context.owner().setPeriodic(0, TICK_MILLIS, unused -> tick());
    }

    public void accept(NetSocket socket) {
        int limit = settings.kafka().maxConnections();
        if (connections.size() >= limit) {
            complaints.about(
                    socket.remoteAddress(), "sluice.kafka.max-connections is " + limit + ", and all are in use");
            socket.close();
            return;
        }
        Connection connection = new Connection(this, (NetSocketInternal) socket);
        connections.add(connection);
        connection.start(() -> connections.remove(connection));
    }

    public void handshakeFailed(Throwable error) {
        complaints.about("a client", "the TLS handshake failed: " + Fault.rootMessage(error));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The writer logs a failure, and a later tick tries again.
    void tick() {
        List.copyOf(connections).forEach(Connection::tick);
        coordinator.abortOverdue();
        if (ticks++ % TICKS_PER_SWEEP == 0) {
            ProducerNotes.sweep(store);
        }
    }

    @Override
    public void close() {
        context.owner().cancelTimer(timer);
    }
}
