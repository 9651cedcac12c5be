package dev.sluice.server.mqtt;

import dev.sluice.mqtt.ConnectedClient;
import dev.sluice.runtime.Supervisor;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.mqtt.outbound.OutboundSession;
import dev.sluice.server.mqtt.outbound.Peer;
import dev.sluice.server.mqtt.protocol.DisconnectException;
import dev.sluice.server.mqtt.protocol.Packet;
import dev.sluice.server.mqtt.protocol.PacketReader;
import dev.sluice.server.mqtt.protocol.PropertyValues;
import dev.sluice.server.mqtt.publish.Publisher;
import dev.sluice.server.mqtt.publish.Wills;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.mqtt.MqttMessage;
import io.netty.handler.codec.mqtt.MqttMessageIdVariableHeader;
import io.netty.handler.codec.mqtt.MqttMessageType;
import io.netty.handler.codec.mqtt.MqttProperties;
import io.netty.handler.codec.mqtt.MqttReasonCodeAndPropertiesVariableHeader;
import io.netty.handler.codec.mqtt.MqttReasonCodes;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Serves a client that has logged in on one connection: opens its session, and passes its packets on. Its messages are
 * stored behind the messages and the will of the previous connection with its client id.
 */
final class ClientHandler {
    final Peer peer;

    /** The name in {@code sluice.client.NAME} under which the client has logged in, or empty. */
    final String login;

    final Connection connection;
    private final Broker broker;
    private final Transport transport;
    private final Runnable advance;
    private final Function<Packet, MqttMessage> decoder = this::decode;

    /** Completes when the session is free for the next connection. */
    private final CompletableFuture<Boolean> sessionReleased = new CompletableFuture<>();

    /** Completes when all messages of this connection and of its predecessors are stored. */
    private final CompletableFuture<Boolean> finished = new CompletableFuture<>();

    private Wills.@Nullable Will will;
    private @Nullable OutboundSession outbound;
    private @Nullable Publisher publisher;
    private @Nullable ConnectedClient status;
    private long sessionExpirySeconds;
    private boolean isOpening = true;
    private boolean isPredecessorFinished;
    private boolean hasDisconnected;

    ClientHandler(
            Broker broker,
            Connection connection,
            Transport transport,
            Peer peer,
            String login,
            Wills.@Nullable Will will) {
        this.broker = broker;
        this.connection = connection;
        this.transport = transport;
        this.peer = peer;
        this.login = login;
        this.will = will;
        this.advance = connection::advance;
        this.sessionExpirySeconds = peer.sessionExpirySeconds();
    }

    /** Opens the session, and answers CONNECT once that and the will are on disk. */
    void open(ConnectRequest request, @Nullable ClientHandler previous) {
        CompletableFuture<?> done = CompletableFuture.completedFuture(true);
        var unused = (previous == null ? done : previous.sessionReleased)
                .thenCompose(released -> broker.outbound.connect(peer))
                .thenCombine(will == null ? done : will.saved(), (session, saved) -> session)
                .handleAsync((session, error) -> onOpened(request, previous, session, error), broker.eventLoop)
                .thenCompose(session -> (previous == null ? done : previous.finished)
                        .thenCompose(stored -> session == null
                                ? done.thenApply(nothing -> true)
                                : broker.publishing
                                        .wills()
                                        .onReconnect(peer.clientId(), session.sessionPresent())
                                        .thenApply(settled -> true)))
                .whenCompleteAsync(
                        (ready, error) -> {
                            isPredecessorFinished = true;
                            if (error != null) {
                                Supervisor.global().report("An MQTT connection", error);
                                connection.close(null);
                            }
                            connection.advance();
                        },
                        broker.eventLoop);
    }

    private @Nullable OutboundSession onOpened(
            ConnectRequest request,
            @Nullable ClientHandler previous,
            @Nullable OutboundSession session,
            @Nullable Throwable error) {
        isOpening = false;
        if (session == null) {
            discardWill();
            connection.abandon(Replies.refusalOf(Objects.requireNonNull(error)));
            return null;
        }
        if (previous != null && previous.publisher != null) {
            previous.publisher.onSuccessor(session.sessionPresent());
        }
        outbound = session;
        publisher = new Publisher(broker.publishing, peer, session, advance);
        transport.accept(Replies.accept(
                request, session.sessionPresent(), broker.outbound.shortenedExpiry(peer), broker.maxPacketBytes));
        transport.flush();
        status = new ConnectedClient(new ConnectedClient.Details(
                peer.clientId(),
                login,
                peer.access().address(),
                request.versionName(),
                peer.bridge(),
                sessionExpirySeconds > 0,
                request.keepAliveSeconds(),
                System.currentTimeMillis()));
        broker.counters.clients().put(peer.clientId(), status);
        session.start();
        if (previous != null) {
            broker.eventLoop.execute(advance);
        }
        return session;
    }

    void onRead(PacketReader reader) {
        if (publisher != null) {
            publisher.onRead(() -> reader.countMessages(packet -> true));
        }
    }

    long firstArrival() {
        return publisher == null ? Long.MAX_VALUE : publisher.firstArrival();
    }

    /** Handles the connection's first unhandled packet. Returns false if it must wait. */
    boolean handle(Packet packet, @Nullable RequestMemory memory) {
        if (publisher == null) {
            return false;
        }
        return switch (packet.type()) {
            case PUBLISH -> isPredecessorFinished && publisher.publish(packet, decoder, memory);
            case PUBREL ->
                isPredecessorFinished
                        && publisher.release(
                                ((MqttMessageIdVariableHeader) decode(packet).variableHeader()).messageId());
            // A subscription must find what the client has retained before it, and must not get those messages as new.
            case SUBSCRIBE, UNSUBSCRIBE -> isPredecessorFinished && publisher.isIdle() && handleAhead(packet);
            default -> handleAhead(packet);
        };
    }

    /** Handles a packet unless it must keep its place among the client's messages. Returns whether it has. */
    boolean handleAhead(Packet packet) {
        switch (packet.type()) {
            case PUBLISH, PUBREL -> {
                return false;
            }
            case CONNECT -> throw DisconnectException.protocolError("it sent a second CONNECT");
            case DISCONNECT ->
                disconnect((MqttReasonCodeAndPropertiesVariableHeader)
                        decode(packet).variableHeader());
            case PINGREQ -> {
                if (!packet.isBare()) {
                    // The decoder says what is wrong with it.
                    var unused = decode(packet);
                }
                transport.reply(transport.buffers.emptyReplies().writeShort(MqttMessageType.PINGRESP.value() << 12));
            }
            default -> {
                MqttMessage message = decode(packet);
                if (outbound != null) {
                    if (packet.type() != MqttMessageType.PUBACK && packet.type() != MqttMessageType.PUBCOMP) {
                        transport.countReply();
                    }
                    outbound.handle(message);
                }
            }
        }
        return true;
    }

    private MqttMessage decode(Packet packet) {
        return broker.decoder.decode(packet, transport.version());
    }

    private void disconnect(MqttReasonCodeAndPropertiesVariableHeader header) {
        long expiry = PropertyValues.number(
                header.properties(), MqttProperties.MqttPropertyType.SESSION_EXPIRY_INTERVAL, sessionExpirySeconds);
        if (expiry > 0 && sessionExpirySeconds == 0) {
            throw DisconnectException.protocolError("it gave a session expiry in DISCONNECT, but none in CONNECT");
        }
        sessionExpirySeconds = expiry;
        hasDisconnected = true;
        if (header.reasonCode() == MqttReasonCodes.Disconnect.NORMAL_DISCONNECT.byteValue()) {
            discardWill();
        }
    }

    private void discardWill() {
        if (will != null) {
            broker.publishing.wills().discard(will);
            will = null;
        }
    }

    /** Returns whether any were due. */
    boolean writeAcks() {
        if (publisher == null || publisher.isIdle()) {
            return false;
        }
        ByteBuf acks = transport.buffers.emptyReplies();
        publisher.pollAcks(acks);
        boolean wereDue = acks.isReadable();
        if (wereDue) {
            transport.reply(acks);
        }
        return wereDue;
    }

    void reviewRights() {
        if (outbound != null) {
            outbound.reviewRights();
        }
    }

    /** Called whenever the packets that could be handled have been. */
    void afterPackets(boolean isWaitingForStore) {
        if (status != null && publisher != null) {
            status.update(publisher.published(), isWaitingForStore || publisher.waitsForRoom());
            if (status.isWaiting()) {
                broker.waitingAtQos0.saveSoon();
            }
        }
        if (outbound != null) {
            outbound.readComplete();
        }
        if (transport.isClosed() && !isOpening) {
            releaseSession();
        }
    }

    private void releaseSession() {
        OutboundSession session = outbound;
        outbound = null;
        if (session != null) {
            broker.counters.clients().remove(peer.clientId(), status);
            session.closed(sessionExpirySeconds);
        }
        sessionReleased.complete(true);
    }

    boolean isOpening() {
        return isOpening;
    }

    boolean isConnected() {
        return !transport.isClosed();
    }

    boolean hasDisconnected() {
        return hasDisconnected;
    }

    boolean hasFailed() {
        return publisher != null && publisher.hasFailed();
    }

    /** Returns whether all packets that were taken have been answered. */
    boolean isIdle() {
        return publisher == null || publisher.isIdle();
    }

    boolean isDrained() {
        return isPredecessorFinished && isIdle();
    }

    /** Ends a connection whose socket has closed, and whose messages are stored. */
    void finish() {
        releaseSession();
        if (publisher != null) {
            publisher.close();
        }
        // After a stop, the next start publishes the will.
        if (will != null && !broker.isStopping()) {
            broker.publishing.wills().release(will, peer, sessionExpirySeconds);
        }
        broker.onFinished(this);
        finished.complete(true);
    }
}
