package dev.sluice.upstream.kafka.network;

import dev.sluice.config.ClusterSettings;
import dev.sluice.runtime.Throwables;
import dev.sluice.server.kafka.protocol.Response;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.ManualMetadataUpdater;
import org.apache.kafka.clients.MetadataRecoveryStrategy;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.network.NetworkReceive;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.utils.LogContext;
import org.apache.kafka.common.utils.Time;
import org.jspecify.annotations.Nullable;

/** The real {@link Transport}: connections to one cluster. All callbacks run inside {@link #poll}. */
public final class KafkaNetwork implements Transport, AutoCloseable {
    private static final int MAX_IN_FLIGHT_REQUESTS = 5;

    /** Turns the network layer's fixed timeouts off. */
    private static final int NEVER_MILLIS = Integer.MAX_VALUE;

    private record Request(ApiKeys api, long sentAt, int messageBytes, long bytesAhead, Consumer<Outcome> onOutcome) {}

    /** One attempt to connect to a broker, until that connection ends. */
    private final class Connection {
        final BrokerAddress broker;
        final Node node;
        final ConnectionProgress progress = new ConnectionProgress(traffic, KafkaNetwork.this::now);
        final Map<Integer, Request> requests = new LinkedHashMap<>();

        /** How many of the host's other addresses have refused a connection just before. */
        final int earlierAttempts;

        boolean established;
        boolean answered;

        Connection(BrokerAddress broker, int earlierAttempts) {
            this.broker = broker;
            this.node = nodes.computeIfAbsent(broker, unused -> new Node(nodes.size(), broker.host(), broker.port()));
            this.earlierAttempts = earlierAttempts;
        }
    }

    private final ClusterSettings cluster;
    private final Traffic traffic;
    private final ResponseTimeout responseTimeout;
    private final Time time = new MonotonicTime();
    private final SecurityProtocol protocol;
    private final Metrics metrics;
    private final NetworkClient client;
    private final Map<BrokerAddress, Node> nodes = new HashMap<>();
    private final Map<String, Integer> addressCounts = new HashMap<>();
    private final Map<BrokerAddress, Connection> connections = new LinkedHashMap<>();
    private BiConsumer<BrokerAddress, UpstreamException> failureListener = (broker, cause) -> {};
    private LongConsumer throttleListener = millis -> {};
    private long outstandingBytes;
    private long lastPollEndedAt;
    private @Nullable AuthenticationException lastAuthenticationError;

    /**
     * Reads the credentials, but does not connect.
     *
     * @param responseTimeout shared with the cluster's earlier instances, because it has measured the link
     * @throws UpstreamException if the credentials or the client settings cannot be used
     */
    public KafkaNetwork(
            ClusterSettings cluster,
            String agentName,
            Traffic traffic,
            ResponseTimeout responseTimeout,
            int maxResponseBytes) {
        this.cluster = cluster;
        this.traffic = traffic;
        this.responseTimeout = responseTimeout;
        AbstractConfig config;
        ObservedChannelBuilder channels;
        try {
            config = KafkaClientConfig.withCredentials(cluster, agentName);
            protocol = SecurityProtocol.forName(config.getString(CommonClientConfigs.SECURITY_PROTOCOL_CONFIG));
            channels = new ObservedChannelBuilder(
                    config, protocol, time, maxResponseBytes, id -> connectionOf(id).progress);
        } catch (IOException | KafkaException | IllegalArgumentException e) {
            throw new UpstreamException(
                    Scope.CLUSTER, "the credentials or client settings cannot be used: " + Throwables.rootMessage(e));
        }
        metrics = new Metrics(time);
        Selector selector =
                new Selector(
                        NetworkReceive.UNLIMITED,
                        Selector.NO_IDLE_TIMEOUT_MS,
                        metrics,
                        time,
                        "sluice",
                        Map.of(),
                        false,
                        channels,
                        new LogContext()) {
                    /** Records an immediate failure, such as a missing route, which Kafka only logs. */
                    @Override
                    public void connect(
                            String id, InetSocketAddress address, int sendBufferBytes, int receiveBufferBytes)
                            throws IOException {
                        try {
                            super.connect(id, address, sendBufferBytes, receiveBufferBytes);
                        } catch (IOException e) {
                            throw connectionOf(id).progress.failed(e);
                        }
                    }
                };
        client = new NetworkClient(
                new ManualMetadataUpdater(),
                /* metadata= */ null,
                selector,
                config.getString(CommonClientConfigs.CLIENT_ID_CONFIG),
                MAX_IN_FLIGHT_REQUESTS,
                /* reconnectBackoffMs= */ 0,
                /* reconnectBackoffMax= */ 0,
                config.getInt(CommonClientConfigs.SEND_BUFFER_CONFIG),
                config.getInt(CommonClientConfigs.RECEIVE_BUFFER_CONFIG),
                NEVER_MILLIS,
                NEVER_MILLIS,
                NEVER_MILLIS,
                time,
                /* discoverBrokerVersions= */ true,
                new ApiVersions(),
                /* throttleTimeSensor= */ null,
                new LogContext(),
                this::resolve,
                /* clientTelemetrySender= */ null,
                Long.MAX_VALUE,
                MetadataRecoveryStrategy.NONE);
    }

    /** The system's resolver blocks this thread, as it would block the stock client's. */
    private InetAddress[] resolve(String host) throws UnknownHostException {
        addressCounts.put(host, 0);
        InetAddress[] addresses = InetAddress.getAllByName(host);
        addressCounts.put(host, addresses.length);
        return addresses;
    }

    private Connection connectionOf(String nodeId) {
        return connections.values().stream()
                .filter(connection -> connection.node.idString().equals(nodeId))
                .findFirst()
                .orElseThrow();
    }

    @Override
    public long now() {
        return time.milliseconds();
    }

    @Override
    public void connect(BrokerAddress broker) {
        if (!connections.containsKey(broker)) {
            open(new Connection(broker, 0));
        }
    }

    private void open(Connection connection) {
        connections.put(connection.broker, connection);
        client.ready(connection.node, now());
        // The network layer keeps a broker's throttling in force across connections.
        connection.progress.restartSilenceAt(now() + client.throttleDelayMs(connection.node, now()));
    }

    @Override
    public boolean hasConnection(BrokerAddress broker) {
        return connections.containsKey(broker);
    }

    @Override
    public boolean canSend(BrokerAddress broker) {
        Connection connection = connections.get(broker);
        return connection != null && client.isReady(connection.node, now());
    }

    @Override
    public void send(
            BrokerAddress broker, AbstractRequest.Builder<?> builder, int messageBytes, Consumer<Outcome> onOutcome) {
        Connection connection = Objects.requireNonNull(connections.get(broker));
        long now = now();
        boolean expectsResponse =
                builder.apiKey() != ApiKeys.PRODUCE || !cluster.acks().equals("0");
        ClientRequest request = client.newClientRequest(connection.node.idString(), builder, now, expectsResponse);
        client.send(request, now);
        if (connection.requests.isEmpty()) {
            connection.progress.restartSilenceAt(now);
        }
        outstandingBytes += messageBytes;
        connection.requests.put(
                request.correlationId(), new Request(builder.apiKey(), now, messageBytes, outstandingBytes, onOutcome));
    }

    /** Tells a connection that the broker may hold its newest request back for this long, as with a fetch. */
    public void allowWait(BrokerAddress broker, long millis) {
        Objects.requireNonNull(connections.get(broker)).progress.restartSilenceAt(now() + millis);
    }

    @Override
    public void onConnectionFailure(BiConsumer<BrokerAddress, UpstreamException> listener) {
        failureListener = listener;
    }

    /** Sets the listener for the time for which a broker's quota throttles a connection. */
    public void onThrottle(LongConsumer listener) {
        throttleListener = listener;
    }

    /**
     * Performs I/O, and runs the callbacks. Returns after any event, after {@link #wakeUp}, or at the given time.
     *
     * @throws UpstreamException if a response cannot be parsed, after which this instance must be closed
     */
    public void poll(long untilMillis) {
        long now = now();
        long until = untilMillis;
        for (Connection connection : connections.values()) {
            connection.progress.discountSilence(now - lastPollEndedAt);
            long throttleMillis = client.throttleDelayMs(connection.node, now);
            until = Math.min(until, throttleMillis > 0 ? now + throttleMillis : Long.MAX_VALUE);
            until = Math.min(until, client.connectionFailed(connection.node) ? now : deadline(connection));
        }
        List<ClientResponse> responses;
        try {
            responses = client.poll(Math.max(until, now) - now, now);
        } catch (RuntimeException e) {
            throw new UpstreamException(
                    Scope.LINK,
                    "a response from " + cluster.servers() + " cannot be read: " + Throwables.rootMessage(e));
        }
        lastPollEndedAt = now();
        responses.stream().filter(response -> !response.wasDisconnected()).forEach(this::complete);
        for (Connection connection : List.copyOf(connections.values())) {
            check(connection);
        }
    }

    private long deadline(Connection connection) {
        return connection.established && connection.requests.isEmpty()
                ? Long.MAX_VALUE
                : connection.progress.silentSince() + allowedSilenceMillis(connection);
    }

    /** All brokers share the link, so a connection's messages may be queued behind those of the other connections. */
    private long allowedSilenceMillis(Connection connection) {
        return responseTimeout.millisFor(hasMessagesInFlight(connection) ? outstandingBytes : 0);
    }

    private static boolean hasMessagesInFlight(Connection connection) {
        return connection.requests.values().stream().anyMatch(request -> request.messageBytes > 0);
    }

    private void complete(ClientResponse response) {
        Connection connection = connectionOf(response.destination());
        Request request = Objects.requireNonNull(
                connection.requests.remove(response.requestHeader().correlationId()));
        outstandingBytes -= request.messageBytes;
        if (response.versionMismatch() != null) {
            request.onOutcome.accept(
                    new Unsupported(String.valueOf(response.versionMismatch().getMessage())));
            return;
        }
        connection.answered = true;
        AbstractResponse body = response.responseBody();
        long silenceMillis = connection.progress.takeLongestSilenceMillis();
        if (request.messageBytes > 0 && body != null) {
            responseTimeout.onResponse(request.bytesAhead, now() - request.sentAt, silenceMillis);
        }
        if (body != null && body.throttleTimeMs() > 0) {
            // The broker reads nothing more from this connection for that long.
            connection.progress.restartSilenceAt(now() + body.throttleTimeMs());
            throttleListener.accept(body.throttleTimeMs());
        }
        request.onOutcome.accept(new Response(body));
    }

    private void check(Connection connection) {
        connection.established |= client.isReady(connection.node, now()) || !connection.requests.isEmpty();
        if (client.connectionFailed(connection.node)) {
            close(connection, explain(connection));
        } else if (now() >= deadline(connection)) {
            UpstreamException cause =
                    UpstreamException.noResponse(connection.broker.toString(), allowedSilenceMillis(connection));
            if (hasMessagesInFlight(connection)) {
                responseTimeout.onExpiry();
            }
            client.disconnect(connection.node.idString());
            close(connection, cause);
        }
    }

    private UpstreamException explain(Connection connection) {
        AuthenticationException refused = client.authenticationException(connection.node);
        if (refused != null) {
            lastAuthenticationError = refused;
            return KafkaErrors.translate(refused, Scope.CLUSTER);
        }
        if (addressCount(connection) == 0) {
            return new UpstreamException(Scope.LINK, "the name " + connection.broker.host() + " cannot be resolved");
        }
        boolean awaitsMetadata =
                connection.requests.values().stream().limit(1).anyMatch(request -> request.api == ApiKeys.METADATA);
        return connection.progress.explain(connection.broker, cluster, protocol, connection.answered, awaitsMetadata);
    }

    /** Returns the error of the last TLS handshake or login that failed, with its causes. */
    @Nullable
    AuthenticationException lastAuthenticationError() {
        return lastAuthenticationError;
    }

    private int addressCount(Connection connection) {
        return addressCounts.getOrDefault(connection.broker.host(), 1);
    }

    private void close(Connection connection, UpstreamException cause) {
        connections.remove(connection.broker);
        if (!connection.progress.hasConnected() && connection.earlierAttempts + 1 < addressCount(connection)) {
            // The network layer moves on to the host's next address.
            open(new Connection(connection.broker, connection.earlierAttempts + 1));
            return;
        }
        for (Request request : connection.requests.values()) {
            outstandingBytes -= request.messageBytes;
            request.onOutcome.accept(new Disconnected(cause, connection.progress.isClosedByPeer()));
        }
        if (!connection.established || !connection.requests.isEmpty()) {
            failureListener.accept(connection.broker, cause);
        }
    }

    /** Makes a waiting {@link #poll} return. Thread-safe. */
    public void wakeUp() {
        client.wakeup();
    }

    /** Closes all connections at once. The outcomes of their requests are not reported. */
    @Override
    public void close() {
        client.close();
        metrics.close();
    }
}
