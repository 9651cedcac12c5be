package dev.sluice.upstream.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.server.kafka.protocol.Response;
import dev.sluice.topic.Outcome;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import dev.sluice.upstream.kafka.network.Transport;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;

/**
 * One session's connections to a {@link SimulatedKafka}. A request on a broken connection may still arrive much later.
 */
final class SimulatedTransport implements Transport {
    private static final long TIMEOUT_MILLIS = 8_000;

    private static final class Connection {
        final Deque<Consumer<Outcome>> unanswered = new ArrayDeque<>();
        final Deque<Runnable> onTheWire = new ArrayDeque<>();
        boolean open;
        boolean broken;
        long lastArrivalAt;
    }

    private final SimulatedClock clock;
    private final SimulatedKafka kafka;
    private final Random random;
    private final BooleanSupplier linkUp;
    private final Map<BrokerAddress, Connection> connections = new LinkedHashMap<>();
    private final long latencyMillis;
    private BiConsumer<BrokerAddress, UpstreamException> failureListener;
    private boolean closed;

    SimulatedTransport(
            SimulatedClock clock, SimulatedKafka kafka, Random random, BooleanSupplier linkUp, long latencyMillis) {
        this.clock = clock;
        this.kafka = kafka;
        this.random = random;
        this.linkUp = linkUp;
        this.latencyMillis = latencyMillis;
    }

    @Override
    public long now() {
        return clock.now;
    }

    @Override
    public void connect(BrokerAddress broker) {
        if (!connections.containsKey(broker)) {
            Connection connection = new Connection();
            connections.put(broker, connection);
            clock.after(2 * latencyMillis, () -> connection.open = !connection.broken);
            if (!linkUp.getAsBoolean()) {
                breakConnection(broker);
            }
        }
    }

    @Override
    public boolean hasConnection(BrokerAddress broker) {
        return connections.containsKey(broker);
    }

    @Override
    public boolean canSend(BrokerAddress broker) {
        Connection connection = connections.get(broker);
        return connection != null && connection.open && connection.unanswered.size() < 5;
    }

    @Override
    public void send(
            BrokerAddress broker, AbstractRequest.Builder<?> builder, int messageBytes, Consumer<Outcome> onOutcome) {
        assertThat(canSend(broker)).isTrue();
        Connection connection = connections.get(broker);
        AbstractRequest request = builder.build();
        connection.unanswered.add(onOutcome);
        connection.onTheWire.add(() -> {
            AbstractResponse response = kafka.handle(broker, request);
            clock.after(latencyMillis, () -> {
                if (!connection.broken) {
                    connection.unanswered.remove().accept(new Response(response));
                }
            });
        });
        connection.lastArrivalAt = Math.max(connection.lastArrivalAt, clock.now + latencyMillis) + random.nextInt(5);
        clock.after(connection.lastArrivalAt - clock.now, () -> {
            if (!connection.broken) {
                connection.onTheWire.remove().run();
            }
        });
    }

    @Override
    public void onConnectionFailure(BiConsumer<BrokerAddress, UpstreamException> listener) {
        failureListener = listener;
    }

    /** The connection is reset at once, or falls silent until it times out. */
    void breakConnection(BrokerAddress broker) {
        Connection connection = connections.get(broker);
        if (connection == null || connection.broken) {
            return;
        }
        connection.broken = true;
        for (long delay = 0; !connection.onTheWire.isEmpty() && random.nextInt(4) > 0; ) {
            delay += random.nextInt(random.nextBoolean() ? 10 : 12_000);
            clock.after(delay, connection.onTheWire.remove());
        }
        clock.after(random.nextBoolean() ? 0 : TIMEOUT_MILLIS, () -> {
            if (closed) {
                return;
            }
            connections.remove(broker);
            UpstreamException cause = UpstreamException.noResponse(broker.toString(), TIMEOUT_MILLIS);
            connection.unanswered.forEach(request -> request.accept(new Disconnected(cause, false)));
            if (!connection.open || !connection.unanswered.isEmpty()) {
                failureListener.accept(broker, cause);
            }
        });
    }

    void breakAll() {
        List.copyOf(connections.keySet()).forEach(this::breakConnection);
    }

    void close() {
        closed = true;
        breakAll();
    }
}
