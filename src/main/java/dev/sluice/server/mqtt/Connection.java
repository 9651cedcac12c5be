package dev.sluice.server.mqtt;

import dev.sluice.message.internal.text.Text;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.runtime.Supervisor;
import dev.sluice.server.access.Session;
import dev.sluice.server.mqtt.outbound.Peer;
import dev.sluice.server.mqtt.protocol.DisconnectException;
import dev.sluice.server.mqtt.protocol.Packet;
import dev.sluice.server.mqtt.protocol.PacketDecoder;
import dev.sluice.server.mqtt.protocol.PacketReader;
import dev.sluice.store.disk.StoreException;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.mqtt.MqttConnectMessage;
import io.netty.handler.codec.mqtt.MqttMessageType;
import io.netty.handler.codec.mqtt.MqttReasonCodes;
import io.netty.handler.codec.mqtt.MqttVersion;
import io.vertx.core.net.impl.NetSocketInternal;
import org.jspecify.annotations.Nullable;

/**
 * Reads one client's packets, and decides when its socket is read. The connection outlives its socket until the packets
 * that it has received are stored, because a client may leave right after a message at QoS 0.
 */
final class Connection {

    private final Broker broker;
    private final Transport transport;
    private final Session access;
    private final PacketReader reader;
    private final FlowControl flow;
    private final ConnectionTimer timer;
    private @Nullable ClientHandler client;

    /** Set once no more is read. The socket is closed when the earlier packets have been answered, or soon after. */
    private boolean isEnding;

    private @Nullable DisconnectException endCause;
    private boolean isBlocked;

    private boolean isFinished;

    Connection(Broker broker, NetSocketInternal socket, Session access) {
        this.broker = broker;
        this.access = access;
        this.transport = new Transport(socket, this::receive, broker.buffers);
        this.reader = new PacketReader(broker.memory, this::advanceLater);
        this.flow = new FlowControl(transport, reader, broker.memory.connections(), this::giveWay);
        this.timer = new ConnectionTimer(broker.ticker, this, transport);
        socket.drainHandler(unused -> advanceLater());
        socket.exceptionHandler(error -> close(null));
        socket.closeHandler(unused -> close(null));
    }

    private void receive(ByteBuf bytes) {
        try {
            timer.onBytes();
            if (client != null) {
                client.onRead(reader);
            }
            flow.onBytes(bytes.readableBytes());
            if (!isEnding && !transport.isClosed()) {
                reader.add(bytes);
            }
        } finally {
            bytes.release();
        }
        advance();
        broker.afterRead();
    }

    private void advanceLater() {
        broker.eventLoop.execute(this::advance);
    }

    /** Answers what has been stored, and handles the packets that have arrived. */
    void advance() {
        if (isFinished) {
            return;
        }
        try {
            writeAcks();
            do {
                isBlocked = !handleInOrder();
            } while (writeAcks() && isBlocked);
            if (isBlocked && (timer.hasWaitedLong() || transport.isClosed())) {
                handleAhead();
            }
        } catch (DisconnectException cause) {
            reader.clear();
            isBlocked = false;
            end(cause);
        } catch (StoreException e) {
            abandonForStore();
        } catch (RuntimeException | OutOfMemoryError e) {
            Supervisor.global().report("An MQTT packet", e);
            abandon(new DisconnectException(
                    MqttReasonCodes.Disconnect.UNSPECIFIED_ERROR, "the agent failed to handle its packet"));
        }
        afterPackets();
    }

    /** Returns false if a packet must wait. */
    private boolean handleInOrder() {
        while (!transport.hasTooManyUnreadReplies()) {
            Packet packet = reader.first(client == null ? 0 : broker.maxPacketBytes);
            if (packet == null) {
                break;
            }
            if (client == null) {
                connect(packet);
            } else if (!client.handle(packet, reader.memory())) {
                return false;
            } else if (client.hasDisconnected() && packet.type() == MqttMessageType.DISCONNECT) {
                reader.clear();
                end(null);
            }
            reader.remove(packet);
            timer.onPacketHandled();
        }
        return true;
    }

    /** While messages wait for a full store, the client's pings, subscriptions and acknowledgements pass them. */
    private void handleAhead() {
        ClientHandler handler = client;
        if (handler == null || !transport.isAccepted()) {
            return;
        }
        try {
            reader.removeIf(packet -> {
                boolean isHandled = handler.handleAhead(packet);
                if (isHandled && handler.hasDisconnected()) {
                    reader.dropUnscanned();
                    end(null);
                }
                return isHandled;
            });
        } catch (DisconnectException cause) {
            reader.dropUnscanned();
            end(cause);
        }
        // The packet that had to wait may be among those that were handled.
        isBlocked = !handleInOrder();
    }

    private void connect(Packet packet) {
        if (packet.type() != MqttMessageType.CONNECT) {
            throw DisconnectException.protocolError(
                    "its first packet is no CONNECT; or it speaks another protocol, or disagrees about TLS");
        }
        // A client whose version is unknown gets its refusal in the form of MQTT 3.1.1.
        transport.setVersion(MqttVersion.MQTT_3_1_1);
        PacketDecoder.Protocol protocol = PacketDecoder.protocolOf(packet);
        transport.setVersion(protocol.version());
        ConnectRequest request =
                ConnectRequest.of(protocol, (MqttConnectMessage) broker.decoder.decode(packet, protocol.version()));
        Peer peer = request.toPeer(
                access, transport.channel, (code, reason) -> refuse(new DisconnectException(code, reason)));
        transport.setMaxPacketBytes(peer.maxPacketBytes());
        client = broker.connect(this, transport, request, peer);
        timer.onConnect(request.keepAliveSeconds());
    }

    /** Returns whether any were due. */
    private boolean writeAcks() {
        boolean hasWritten = client != null && client.writeAcks();
        if (client != null && client.hasFailed()) {
            abandonForStore();
        }
        return hasWritten;
    }

    private void abandonForStore() {
        abandon(new DisconnectException(
                MqttReasonCodes.Disconnect.SERVER_BUSY,
                "the store could not take its messages, which it must send again"));
    }

    private void afterPackets() {
        transport.flush();
        if (transport.isClosed() && !isBlocked) {
            // The rest of an incomplete packet will not come.
            reader.clear();
        }
        reader.trim();
        if (isEnding && !isBlocked && (client == null || client.isIdle())) {
            close(endCause);
        }
        if (client != null) {
            client.afterPackets(isBlocked && timer.hasWaitedLong());
        }
        if (transport.isClosed() && !isBlocked && (client == null || client.isDrained())) {
            finish();
            return;
        }
        flow.update(isBlocked, timer.hasWaitedLong(), isEnding);
        if (isWaiting()) {
            timer.onWait();
        }
    }

    boolean isWaiting() {
        return !isFinished && (isBlocked || reader.isWaitingForMemory() || isEnding || transport.isClosed());
    }

    /** Returns whether the agent has stopped reading, for reasons of its own. */
    boolean isSuspended() {
        return isWaiting() && !flow.isReading();
    }

    /** @param mustGiveWay whether the connection has waited too long to keep memory that others want */
    void onLongWait(boolean mustGiveWay) {
        if (isBlocked && mustGiveWay && reader.isMemoryWanted()) {
            giveWay();
        } else if (!transport.isClosed() && isEnding) {
            close(endCause);
        } else if (transport.isClosed() && broker.keepsTooManyClosed() && (client == null || !client.isOpening())) {
            abandon(null);
            finish();
        }
    }

    /** Ends the connection once the packets that have been read are answered. */
    void stopReading() {
        if (!isEnding) {
            isEnding = true;
            endCause = Broker.stopping();
        }
    }

    private void end(@Nullable DisconnectException cause) {
        if (!isEnding) {
            isEnding = true;
            endCause = cause;
            if (cause != null) {
                report(cause);
            }
        }
    }

    private void giveWay() {
        abandon(new DisconnectException(
                MqttReasonCodes.Disconnect.SERVER_BUSY, "it held memory without progress while others were waiting"));
    }

    /** Closes the socket, and drops the packets that have not been handled. */
    void abandon(@Nullable DisconnectException cause) {
        broker.counters.dropped(MqttCounters.Reason.NOT_STORED, countUnhandledAtQos0());
        reader.clear();
        isBlocked = false;
        if (cause != null) {
            refuse(cause);
        }
    }

    int countUnhandledAtQos0() {
        return transport.isAccepted() ? reader.countMessages(packet -> packet.qos() == 0) : 0;
    }

    /** Returns {@link Long#MAX_VALUE} if no packet waits. */
    long firstUnhandledArrival() {
        return client != null && (isBlocked || transport.hasTooManyUnreadReplies())
                ? client.firstArrival()
                : Long.MAX_VALUE;
    }

    /** Closes the socket for a reason that is logged. */
    void refuse(DisconnectException cause) {
        if (!transport.isClosed()) {
            report(cause);
            close(cause);
        }
    }

    private void report(DisconnectException cause) {
        access.logRefusal(client == null ? cause.reason() : Text.quote(client.peer.clientId()) + ": " + cause.reason());
        if (cause.isProtocolError()) {
            broker.counters.protocolError();
        } else if (!transport.isAccepted()) {
            broker.counters.refusedConnection();
        }
    }

    /** Closes the socket. The complete packets that it has delivered are still handled. */
    void close(@Nullable DisconnectException cause) {
        if (!transport.isClosed()) {
            transport.close(cause);
            broker.onClosed();
            advanceLater();
        }
    }

    private void finish() {
        isFinished = true;
        reader.clear();
        flow.close();
        timer.cancel();
        broker.onFinished(this);
        if (client != null) {
            client.finish();
        }
    }
}
