package dev.sluice.server.mqtt;

import dev.sluice.config.LiveSettings;
import dev.sluice.intake.Intake;
import dev.sluice.message.internal.text.Text;
import dev.sluice.mqtt.MqttCounters;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.Throwables;
import dev.sluice.server.access.AccessControl;
import dev.sluice.server.access.AccessDeniedException;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.RefusalLog;
import dev.sluice.server.access.Session;
import dev.sluice.server.mqtt.outbound.Outbound;
import dev.sluice.server.mqtt.outbound.Peer;
import dev.sluice.server.mqtt.protocol.DisconnectException;
import dev.sluice.server.mqtt.protocol.PacketDecoder;
import dev.sluice.server.mqtt.protocol.PacketReader;
import dev.sluice.server.mqtt.publish.Publication;
import dev.sluice.server.mqtt.publish.Publishing;
import dev.sluice.store.Store;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.mqtt.MqttConnectReturnCode;
import io.netty.handler.codec.mqtt.MqttReasonCodes;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.impl.NetSocketInternal;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Admits clients, and holds what all connections share. Confined to one event loop. */
final class Broker {
    /**
     * Sockets beyond the limit are accepted, so that a client can be told of the limit, or take over its connection.
     */
    static final int SPARE_SOCKETS = 64;

    /** How many connections may keep their messages for a full store after their sockets have closed. */
    private static final int MAX_CLOSED_CONNECTIONS = 1_000;

    /** The room in a PUBLISH packet for its topic and its properties. */
    private static final int MAX_HEADER_BYTES = PacketReader.MAX_CONTROL_PACKET_BYTES;

    final EventLoop eventLoop;
    final Ticker ticker;
    final MemoryBudget memory;
    final MqttCounters counters;
    final Outbound outbound;
    final Publishing publishing;
    final WaitingCount waitingAtQos0;
    final PacketDecoder decoder = new PacketDecoder();
    final SharedBuffers buffers = new SharedBuffers();
    final int maxPacketBytes;

    private final LiveSettings settings;
    private final RefusalLog refusals = new RefusalLog("MQTT");
    private final AccessControl access;

    private final Set<Connection> connections = new HashSet<>();

    /** The latest connection of each client id, until its messages are stored. */
    private final Map<String, ClientHandler> clients = new HashMap<>();

    private int openSockets;

    private boolean isStopping;

    Broker(
            EventLoop eventLoop,
            LiveSettings settings,
            Store store,
            Intake intake,
            Outbound outbound,
            MqttCounters counters) {
        this.eventLoop = eventLoop;
        this.ticker = new Ticker(eventLoop);
        this.settings = settings;
        this.memory = store.memory();
        this.counters = counters;
        this.outbound = outbound;
        this.publishing = new Publishing(
                eventLoop,
                settings,
                store,
                intake,
                outbound,
                counters,
                () -> connections.stream().mapToLong(Connection::firstUnhandledArrival));
        this.waitingAtQos0 = new WaitingCount(eventLoop, store, this::countWaitingAtQos0);
        this.maxPacketBytes = settings.get().maxMessageBytes() + MAX_HEADER_BYTES;
        this.access = new AccessControl(settings, refusals);
        settings.onChange(next -> eventLoop.execute(this::closeRevoked));
    }

    void accept(NetSocket socket) {
        if (isStopping || openSockets >= settings.get().mqtt().maxConnections() + SPARE_SOCKETS) {
            refusals.log(socket.remoteAddress(), tooManyConnections());
            counters.refusedConnection();
            socket.close();
            return;
        }
        Session session = access.newSession(socket.remoteAddress(), socket.localAddress(), socket.sslSession());
        connections.add(new Connection(this, (NetSocketInternal) socket, session));
        openSockets++;
    }

    private String tooManyConnections() {
        return "sluice.mqtt.max-connections is " + settings.get().mqtt().maxConnections() + ", and all are in use";
    }

    void handshakeFailed(Throwable error) {
        counters.refusedConnection();
        refusals.log("a client", "the TLS handshake failed: " + Throwables.rootMessage(error));
    }

    /**
     * Logs a client in, and ends the connection that has its client id.
     *
     * @throws DisconnectException if the client is refused, in which case nothing has changed
     */
    ClientHandler connect(Connection connection, Transport transport, ConnectRequest request, Peer peer) {
        String login = logIn(peer.access(), request.password()).name();
        ClientHandler previous = clients.get(peer.clientId());
        boolean takesOver = previous != null && previous.isConnected();
        if (previous != null && takesOver && !previous.login.equals(login)) {
            throw new DisconnectException(
                    MqttConnectReturnCode.CONNECTION_REFUSED_NOT_AUTHORIZED_5,
                    "a client with another login is connected as " + Text.quote(peer.clientId()));
        }
        if (!takesOver
                && openSockets > settings.get().mqtt().maxConnections()
                && clients.values().stream().filter(ClientHandler::isConnected).count()
                        >= settings.get().mqtt().maxConnections()) {
            throw new DisconnectException(MqttConnectReturnCode.CONNECTION_REFUSED_SERVER_BUSY, tooManyConnections());
        }
        Publication will = request.will();
        ClientHandler client = new ClientHandler(
                this,
                connection,
                transport,
                peer,
                login,
                will == null ? null : publishing.wills().register(will, peer));
        if (previous != null) {
            previous.connection.refuse(new DisconnectException(
                    MqttReasonCodes.Disconnect.SESSION_TAKEN_OVER,
                    "another connection with its client id has taken over"));
        }
        clients.put(peer.clientId(), client);
        client.open(request, previous);
        return client;
    }

    /** A client that needs no token may give any password, so that a device can keep the credentials that it has. */
    private static Client logIn(Session session, String password) {
        session.useToken(password);
        try {
            session.checkCertificate();
        } catch (AccessDeniedException refusal) {
            throw new DisconnectException(
                    MqttConnectReturnCode.CONNECTION_REFUSED_NOT_AUTHORIZED_5, String.valueOf(refusal.getMessage()));
        }
        Client client = session.client();
        if (client == null) {
            throw password.isEmpty()
                    ? new DisconnectException(
                            MqttConnectReturnCode.CONNECTION_REFUSED_NOT_AUTHORIZED_5,
                            "it gave no token as its password")
                    : new DisconnectException(
                            MqttConnectReturnCode.CONNECTION_REFUSED_BAD_USERNAME_OR_PASSWORD,
                            "the password is not this agent's token");
        }
        return client;
    }

    private void closeRevoked() {
        for (ClientHandler client : List.copyOf(clients.values())) {
            Client now = client.peer.access().client();
            if (now == null || !now.name().equals(client.login)) {
                client.connection.refuse(new DisconnectException(
                        MqttReasonCodes.Disconnect.NOT_AUTHORIZED, "its login is no longer valid"));
            } else {
                client.reviewRights();
            }
        }
    }

    boolean keepsTooManyClosed() {
        return connections.size() - openSockets > MAX_CLOSED_CONNECTIONS
                || memory.connections().isOverdrawn();
    }

    void afterRead() {
        publishing.afterRead(openSockets);
    }

    void onClosed() {
        openSockets--;
    }

    void onFinished(Connection connection) {
        connections.remove(connection);
    }

    void onFinished(ClientHandler client) {
        clients.remove(client.peer.clientId(), client);
    }

    boolean isStopping() {
        return isStopping;
    }

    /** Stops reading, and submits what has been read. */
    void beginStop() {
        isStopping = true;
        List.copyOf(connections).forEach(Connection::stopReading);
        publishing.flush();
    }

    /** The future completes when the messages that this drops are counted on disk. */
    CompletableFuture<?> closeConnections() {
        publishing.close();
        for (Connection connection : List.copyOf(connections)) {
            connection.close(stopping());
            connection.advance();
        }
        return waitingAtQos0.close();
    }

    private long countWaitingAtQos0() {
        return publishing.countWaitingAtQos0()
                + connections.stream()
                        .mapToLong(Connection::countUnhandledAtQos0)
                        .sum();
    }

    static DisconnectException stopping() {
        return new DisconnectException(MqttReasonCodes.Disconnect.SERVER_SHUTTING_DOWN, "the agent is stopping");
    }
}
