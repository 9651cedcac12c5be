package dev.sluice.upstream.kafka.network;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.runtime.Throwables;
import dev.sluice.topic.Outcome;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.KafkaClientConfig;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.client.KafkaSecurity;
import java.net.InetAddress;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.kafka.clients.ClientRequest;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.metrics.Metrics;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.utils.Time;
import org.jspecify.annotations.Nullable;

/** The real {@link Transport}: connections to one cluster. All callbacks run inside {@link #poll}. */
public final class KafkaNetwork implements Transport, AutoCloseable {
    private final ClusterSettings cluster;
    private final Traffic traffic;
    private final ResponseTimeout responseTimeout;
    private final Time time = new MonotonicTime();
    private final FailureDiagnosis diagnosis;
    private final Metrics metrics;
    private final NetworkClient client;
    private final Map<BrokerAddress, Node> nodes = new HashMap<>();
    private final @Nullable TokenLogin tokens;
    private final BrokerResolver resolver = new BrokerResolver();
    private final Map<BrokerAddress, Connection> connections = new LinkedHashMap<>();
    private BiConsumer<BrokerAddress, UpstreamException> failureListener = (broker, cause) -> {};
    private LongConsumer throttleListener = millis -> {};
    private BiPredicate<BrokerAddress, Integer> admitsResponse = (broker, bytes) -> true;
    private InetAddress[] addressToConnect = {};
    private long outstandingBytes;
    private long lastPollEndedAt;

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
            SecurityProtocol protocol =
                    SecurityProtocol.forName(config.getString(CommonClientConfigs.SECURITY_PROTOCOL_CONFIG));
            tokens = KafkaSecurity.tokenSource(cluster)
                    .map(source -> new TokenLogin(
                            source.countingIn(traffic), KafkaSecurity.saslExtensions(cluster), this::discountSilence))
                    .orElse(null);
            diagnosis = new FailureDiagnosis(cluster, protocol, traffic, tokens);
            channels = new ObservedChannelBuilder(
                    config,
                    protocol,
                    time,
                    maxResponseBytes,
                    id -> connectionOf(id).progress,
                    (id, bytes) -> admitsResponse.test(connectionOf(id).broker, bytes),
                    this::loginHandler);
        } catch (ConfigException e) {
            throw UpstreamException.unusable(e);
        } catch (KafkaException | IllegalArgumentException e) {
            throw new UpstreamException(
                    Scope.CLUSTER, "the credentials or client settings cannot be used: " + Throwables.rootMessage(e));
        }
        metrics = new Metrics(time);
        client = NetworkClients.create(config, channels, metrics, time, host -> addressToConnect, this::connectionOf);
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
        if (connections.containsKey(broker)) {
            return;
        }
        Connection connection = newConnection(broker);
        CompletableFuture<List<InetAddress>> addresses = resolver.resolve(broker)
                .thenCompose(found -> tokens == null
                        ? CompletableFuture.completedFuture(found)
                        : tokens.prepare().thenApply(prepared -> found));
        await(connection, addresses, found -> {
            connection.addresses = found;
            open(connection);
        });
    }

    private Connection newConnection(BrokerAddress broker) {
        Node node = nodes.computeIfAbsent(broker, unused -> new Node(nodes.size(), broker.host(), broker.port()));
        Connection connection = new Connection(broker, node, new ConnectionProgress(traffic, this::now));
        connections.put(broker, connection);
        return connection;
    }

    /** Lets {@link #poll} go on with a result from another thread, so that the other connections do not wait for it. */
    private <T> void await(Connection connection, CompletableFuture<T> result, Consumer<T> next) {
        CompletableFuture<Runnable> awaited = result.handle((value, error) -> error == null
                ? () -> next.accept(value)
                : () -> close(connection, KafkaErrors.translate(error, Scope.LINK)));
        connection.awaited = awaited;
        var unused = awaited.thenRun(client::wakeup);
    }

    private void open(Connection connection) {
        // Given one address, the network layer asks its resolver at each connection, from within this call.
        addressToConnect = new InetAddress[] {connection.addresses.get(0)};
        client.ready(connection.node, now());
        // The network layer keeps a broker's throttling in force across connections.
        connection.progress.restartSilenceAt(now() + client.throttleDelayMs(connection.node, now()));
    }

    private AuthenticateCallbackHandler loginHandler(String nodeId, AuthenticateCallbackHandler stock) {
        return tokens == null ? stock : tokens.handlerFor(() -> connectionOf(nodeId));
    }

    private void discountSilence(long millis) {
        connections.values().forEach(open -> open.progress.discountSilence(millis));
    }

    @Override
    public boolean hasConnection(BrokerAddress broker) {
        return connections.containsKey(broker);
    }

    @Override
    public boolean canSend(BrokerAddress broker) {
        Connection connection = connections.get(broker);
        return connection != null && connection.awaited == null && client.isReady(connection.node, now());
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
        if (tokens != null) {
            tokens.renewIfDue();
        }
        if (connection.requests.isEmpty()) {
            connection.progress.restartSilenceAt(now);
        }
        outstandingBytes += messageBytes;
        connection.requests.put(
                request.correlationId(),
                new Connection.Request(builder.apiKey(), now, messageBytes, outstandingBytes, onOutcome));
    }

    /** Tells a connection that the broker may hold its newest request back for this long, as with a fetch. */
    public void allowWait(BrokerAddress broker, long millis) {
        Objects.requireNonNull(connections.get(broker)).progress.restartSilenceAt(now() + millis);
    }

    @Override
    public void onConnectionFailure(BiConsumer<BrokerAddress, UpstreamException> listener) {
        failureListener = listener;
    }

    /**
     * Sets the test that a response must pass before its memory is allocated. A refused response stays unread,
     * and each {@link #poll} asks again without waiting.
     */
    void admitResponses(BiPredicate<BrokerAddress, Integer> admits) {
        admitsResponse = admits;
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
            if (connection.awaited != null) {
                until = connection.awaited.isDone() ? now : until;
                continue;
            }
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
        return responseTimeout.millisFor(connection.hasMessagesInFlight() ? outstandingBytes : 0);
    }

    private void complete(ClientResponse response) {
        Connection connection = connectionOf(response.destination());
        Connection.Request request = Objects.requireNonNull(
                connection.requests.remove(response.requestHeader().correlationId()));
        outstandingBytes -= request.messageBytes();
        if (response.versionMismatch() != null) {
            request.onOutcome()
                    .accept(new Unsupported(
                            String.valueOf(response.versionMismatch().getMessage())));
            return;
        }
        connection.answered = true;
        AbstractResponse body = response.responseBody();
        long silenceMillis = connection.progress.takeLongestSilenceMillis();
        if (request.messageBytes() > 0 && body != null) {
            responseTimeout.onResponse(request.bytesAhead(), now() - request.sentAt(), silenceMillis);
        }
        if (body != null && body.throttleTimeMs() > 0) {
            // The broker reads nothing more from this connection for that long.
            connection.progress.restartSilenceAt(now() + body.throttleTimeMs());
            throttleListener.accept(body.throttleTimeMs());
        }
        request.onOutcome().accept(new Transport.Response(body));
    }

    private void check(Connection connection) {
        CompletableFuture<Runnable> awaited = connection.awaited;
        if (awaited != null) {
            if (awaited.isDone()) {
                connection.awaited = null;
                awaited.join().run();
            }
            return;
        }
        connection.established |= client.isReady(connection.node, now()) || !connection.requests.isEmpty();
        if (client.connectionFailed(connection.node)) {
            UpstreamException cause = diagnosis.explain(connection, client.authenticationException(connection.node));
            if (diagnosis.needsProbe(connection)) {
                await(connection, diagnosis.probe(connection, cause), probed -> close(connection, probed));
            } else {
                close(connection, cause);
            }
        } else if (now() >= deadline(connection)) {
            UpstreamException cause =
                    UpstreamException.noResponse(connection.broker.toString(), allowedSilenceMillis(connection));
            if (connection.hasMessagesInFlight()) {
                responseTimeout.onExpiry();
            }
            client.disconnect(connection.node.idString());
            close(connection, cause);
        }
    }

    /** Returns the error of the last TLS handshake or login that failed, with its causes. */
    @Nullable
    AuthenticationException lastAuthenticationError() {
        return diagnosis.lastAuthenticationError();
    }

    private void close(Connection connection, UpstreamException failure) {
        connections.remove(connection.broker);
        boolean connected = connection.progress.hasConnected();
        UpstreamException cause = connected ? failure : Objects.requireNonNullElse(connection.firstFailure, failure);
        if (!connected && connection.addresses.size() > 1) {
            Connection next = newConnection(connection.broker);
            next.addresses = connection.addresses.subList(1, connection.addresses.size());
            next.firstFailure = cause;
            open(next);
            return;
        }
        if (connected && !connection.answered) {
            resolver.markSilent(connection.broker, connection.addresses.get(0));
        }
        for (Connection.Request request : connection.requests.values()) {
            outstandingBytes -= request.messageBytes();
            request.onOutcome().accept(new Disconnected(cause, connection.progress.isClosedByPeer()));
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
