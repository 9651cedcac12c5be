package dev.sluice.server.mqtt.publish;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.server.access.Client;
import dev.sluice.server.mqtt.outbound.Peer;
import dev.sluice.server.mqtt.protocol.DisconnectException;
import dev.sluice.server.mqtt.protocol.PropertyValues;
import dev.sluice.store.Store;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.state.MqttInboundStore;
import io.netty.handler.codec.mqtt.MqttProperties;
import io.netty.handler.codec.mqtt.MqttReasonCodes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Publishes the wills of connections that have ended. A will is on disk from its CONNECT until it is published or
 * discarded, so that the next start publishes the wills of the connections that a stop or a crash has ended.
 */
public final class Wills {
    /** The will of one connection. */
    public static final class Will {
        private final long number;
        private final Publication publication;
        private final StateMemory memory;
        private final CompletableFuture<?> saved;

        private Will(long number, Publication publication, StateMemory memory, CompletableFuture<?> saved) {
            this.number = number;
            this.publication = publication;
            this.memory = memory;
            this.saved = saved;
        }

        /** Completes on any thread, also if the store had no room. The will is then kept in memory only. */
        public CompletableFuture<?> saved() {
            return saved;
        }
    }

    private static final int USER_PROPERTY_BYTES = 128;

    private final TopicQueue.Parts parts;
    private final MessageConverter converter;
    private final Appender appender;

    /** For each client id, the latest will whose connection has ended, until it is stored. */
    private final Map<String, DueWill> due = new HashMap<>();

    private final List<MqttInboundStore.StoredWill> leftByLastRun;
    private long nextNumber;

    Wills(TopicQueue.Parts parts, MessageConverter converter, Appender appender) {
        this.parts = parts;
        this.converter = converter;
        this.appender = appender;
        this.leftByLastRun =
                new ArrayList<>(parts.store().retryAfterRepair(parts.store().mqttInbound()::wills));
        leftByLastRun.forEach(will -> nextNumber = will.number() + 1);
    }

    /** Releases the wills that the last run has left. Their delays count from now. */
    public void start() {
        leftByLastRun.forEach(
                will -> schedule(will, new StateMemory(parts.store().memory())));
        leftByLastRun.clear();
    }

    /**
     * Checks a new connection's will, and starts to save it.
     *
     * @throws DisconnectException if the will could never be published
     */
    public Will register(Publication publication, Peer peer) {
        MqttInboundStore.StoredWill stored;
        try {
            stored = convert(nextNumber, publication, peer, peer.sessionExpirySeconds());
        } catch (InvalidMessageException | RefusedException never) {
            throw new DisconnectException(
                    never instanceof RefusedException
                            ? MqttReasonCodes.Disconnect.NOT_AUTHORIZED
                            : MqttReasonCodes.Disconnect.IMPLEMENTATION_SPECIFIC_ERROR,
                    "its will could not be published: " + never.getMessage());
        }
        StateMemory memory = new StateMemory(parts.store().memory());
        memory.resize(
                MessageCodec.variableBytes(stored.message())
                        + (long) USER_PROPERTY_BYTES
                                * stored.message().getHeaders().size(),
                "will");
        Store store = parts.store();
        return new Will(
                nextNumber++,
                publication,
                memory,
                store.accept("mqtt will", commit -> {
                            store.mqttInbound().putWill(commit, stored);
                            return true;
                        })
                        .exceptionally(notSaved -> false));
    }

    private MqttInboundStore.StoredWill convert(
            long number, Publication publication, Peer peer, long sessionExpirySeconds) {
        Client client = Objects.requireNonNullElse(peer.access().client(), Client.UNKNOWN);
        MessageConverter.Routed routed =
                converter.convert(publication, new MessageConverter.Sender(peer.clientId()), client);
        long delaySeconds =
                PropertyValues.number(publication.properties(), MqttProperties.MqttPropertyType.WILL_DELAY_INTERVAL, 0);
        return new MqttInboundStore.StoredWill(
                number,
                peer.clientId(),
                routed.topic(),
                routed.retain(),
                Math.min(delaySeconds, sessionExpirySeconds),
                routed.message());
    }

    /** Discards the will of a client that has disconnected properly. */
    public void discard(Will will) {
        will.memory.close();
        delete(will.number);
    }

    /** Publishes the will, after its delay if it has one. The connection's messages must have been stored. */
    public void release(Will will, Peer peer, long sessionExpirySeconds) {
        try {
            // The rules and the rights may have changed since the client connected.
            schedule(convert(will.number, will.publication, peer, sessionExpirySeconds), will.memory);
        } catch (InvalidMessageException | RefusedException never) {
            parts.counters().dropped(Refusal.of(never).counter());
            discard(will);
        }
    }

    private void schedule(MqttInboundStore.StoredWill stored, StateMemory memory) {
        DueWill will = new DueWill(stored, memory);
        DueWill earlier = due.put(stored.clientId(), will);
        if (earlier != null) {
            earlier.endDelay();
        }
        if (stored.delaySeconds() > 0 && !isOverLimit()) {
            will.delay = parts.eventLoop().schedule(will::endDelay, stored.delaySeconds(), TimeUnit.SECONDS);
        } else {
            will.publish();
        }
    }

    private boolean isOverLimit() {
        return due.size() > parts.settings().get().mqtt().maxConnections();
    }

    /** Settles the will of a client that has connected again. Its new messages must wait for the returned future. */
    public CompletableFuture<?> onReconnect(String clientId, boolean isSessionResumed) {
        DueWill will = due.get(clientId);
        if (will == null) {
            return CompletableFuture.completedFuture(true);
        }
        if (isSessionResumed && will.delay != null) {
            will.delay.cancel(false);
            will.discard();
        } else {
            will.endDelay();
        }
        return will.done;
    }

    /** Returns the arrivals of the wills whose delay has ended, and that are not yet stored. */
    LongStream arrivals() {
        return due.values().stream().mapToLong(will -> will.arrival).filter(arrival -> arrival != 0);
    }

    private void delete(long number) {
        appender.stateWrite().addChange(commit -> MqttInboundStore.deleteWill(commit, number));
    }

    /** A will whose connection has ended. */
    private final class DueWill {
        final MqttInboundStore.StoredWill stored;
        final StateMemory memory;
        final CompletableFuture<Boolean> done = new CompletableFuture<>();
        final Runnable retry = this::publish;

        @Nullable
        Future<?> delay;

        /** 0 until the delay has ended. */
        long arrival;

        DueWill(MqttInboundStore.StoredWill stored, StateMemory memory) {
            this.stored = stored;
            this.memory = memory;
        }

        void endDelay() {
            if (delay != null) {
                delay.cancel(false);
                delay = null;
                publish();
            }
        }

        void publish() {
            if (done.isDone()) {
                return;
            }
            arrival = arrival != 0 ? arrival : appender.nextArrival();
            try {
                PendingWrite write = appender.offer(
                        new MessageConverter.Routed(stored.topic(), stored.message(), stored.retain()),
                        arrival,
                        false,
                        null,
                        retry);
                if (write != null) {
                    write.addChange(commit -> MqttInboundStore.deleteWill(commit, stored.number()));
                    write.addListener(() -> onWriteChanged(write));
                } else if (isOverLimit()) {
                    appender.cancel(retry);
                    drop(MqttCounters.Reason.NOT_STORED);
                }
            } catch (InvalidMessageException | RefusedException never) {
                drop(Refusal.of(never).counter());
            }
        }

        private void onWriteChanged(PendingWrite write) {
            Refusal refusal = write.refusal();
            if (refusal != null) {
                drop(refusal.counter());
            } else if (write.state() == PendingWrite.State.FAILED) {
                var unused = parts.eventLoop().schedule(retry, 1, TimeUnit.SECONDS);
            } else if (write.isFinished()) {
                forget();
            }
        }

        private void drop(MqttCounters.Reason reason) {
            parts.counters().dropped(reason);
            discard();
        }

        void discard() {
            delete(stored.number());
            forget();
        }

        private void forget() {
            memory.close();
            due.remove(stored.clientId(), this);
            done.complete(true);
        }
    }
}
