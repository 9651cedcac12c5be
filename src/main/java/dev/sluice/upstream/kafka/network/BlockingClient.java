package dev.sluice.upstream.kafka.network;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.network.Transport.Disconnected;
import dev.sluice.upstream.kafka.network.Transport.Outcome;
import dev.sluice.upstream.kafka.network.Transport.Response;
import dev.sluice.upstream.kafka.network.Transport.Unsupported;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.jspecify.annotations.Nullable;

/**
 * A client for a caller that has a thread of its own and makes few requests at a time. The client has no thread: it
 * performs I/O, and completes its futures, only inside {@link #await} and {@link #poll}. A request has no deadline, and
 * fails when its connection does. Confined to one thread, except for {@link #wakeUp}.
 */
public final class BlockingClient implements AutoCloseable {
    /** Enough for the metadata of a topic with 100,000 partitions. Only a fetch has a larger response. */
    private static final int DEFAULT_MAX_RESPONSE_BYTES = 8 << 20;

    /** @param broker null if any broker can answer */
    private record Call(
            @Nullable BrokerAddress broker,
            AbstractRequest.Builder<?> request,
            int messageBytes,
            long maxWaitMillis,
            CompletableFuture<Outcome> outcome) {}

    private final KafkaNetwork network;
    private final BrokerPool pool;

    /** Calls that have not yet asked for a connection, and which an earlier connection's failure therefore spares. */
    private final List<Call> submitted = new ArrayList<>();

    private final List<Call> awaitingConnection = new ArrayList<>();
    private final AtomicBoolean wokenUp = new AtomicBoolean();

    /**
     * Reads the credentials, but does not connect.
     *
     * @throws UpstreamException if the credentials or the client settings cannot be used
     */
    public BlockingClient(ClusterSettings cluster, String agentName, Traffic traffic) {
        this(cluster, agentName, traffic, DEFAULT_MAX_RESPONSE_BYTES);
    }

    public BlockingClient(ClusterSettings cluster, String agentName, Traffic traffic, int maxResponseBytes) {
        network = new KafkaNetwork(
                cluster, agentName, traffic, new ResponseTimeout(cluster.requestTimeoutMillis()), maxResponseBytes);
        pool = new BrokerPool(network, BrokerAddress.parseAll(cluster.servers()), new Random());
        pool.onBrokerFailure(this::failCallsFor);
    }

    /**
     * Returns the response of an outcome.
     *
     * @throws UpstreamException if the request got no response
     */
    public static <R extends AbstractResponse> R responseOf(Outcome outcome, Class<R> type) {
        if (outcome instanceof Disconnected disconnected) {
            throw disconnected.cause();
        }
        if (outcome instanceof Unsupported unsupported) {
            throw KafkaErrors.unsupported(unsupported.reason());
        }
        return type.cast(Objects.requireNonNull(((Response) outcome).body()));
    }

    /** Sends a request to any broker, and waits for the response. */
    public <R extends AbstractResponse> R ask(AbstractRequest.Builder<?> request, Class<R> type)
            throws InterruptedException {
        return responseOf(await(submit(null, request)), type);
    }

    /** Queues a request for a broker, or for any broker if that is null. */
    public CompletableFuture<Outcome> submit(@Nullable BrokerAddress broker, AbstractRequest.Builder<?> request) {
        return submit(broker, request, 0);
    }

    /**
     * Queues a request. If the peer closes the connection, the request is sent once more, because a router may have
     * forgotten a connection while it was idle.
     *
     * @param messageBytes the size of the records in the request, which extends its timeout
     */
    public CompletableFuture<Outcome> submit(
            @Nullable BrokerAddress broker, AbstractRequest.Builder<?> request, int messageBytes) {
        return enqueue(broker, request, messageBytes, 0)
                .thenCompose(outcome -> wasReset(outcome)
                        ? enqueue(broker, request, messageBytes, 0)
                        : CompletableFuture.completedFuture(outcome));
    }

    /**
     * Queues a fetch that the broker may hold back for this long. A fetch is never resent, because it is part of a
     * session.
     */
    public CompletableFuture<Outcome> submitFetch(
            BrokerAddress broker, FetchRequest.Builder request, long maxWaitMillis) {
        return enqueue(broker, request, 0, maxWaitMillis);
    }

    /** Returns whether the peer ended a connection that had worked, so that a new one is worth trying at once. */
    public static boolean wasReset(Outcome outcome) {
        return outcome instanceof Disconnected disconnected
                && disconnected.closedByPeer()
                && !disconnected.cause().scope().needsPerson();
    }

    /** Performs I/O until a future of this client has completed, and returns its result as {@code join} does. */
    public <T> T await(CompletableFuture<T> result) throws InterruptedException {
        // Find the connections that were closed while they were idle, before a request is sent on one.
        network.poll(network.now());
        while (!result.isDone()) {
            step(Long.MAX_VALUE);
        }
        return result.join();
    }

    /** Performs I/O at least once, and until the condition holds, the time is up or {@link #wakeUp} is called. */
    public void poll(long timeoutMillis, BooleanSupplier condition) throws InterruptedException {
        long until = network.now() + timeoutMillis;
        step(network.now());
        while (!condition.getAsBoolean() && network.now() < until && !wokenUp.getAndSet(false)) {
            step(until);
        }
    }

    /** Performs the I/O that needs no waiting. */
    public void pollNow() throws InterruptedException {
        step(network.now());
    }

    /** See {@link KafkaNetwork#admitResponses}. */
    public void admitResponses(BiPredicate<BrokerAddress, Integer> admits) {
        network.admitResponses(admits);
    }

    /** Makes the current or the next waiting {@link #poll} return. Thread-safe. */
    public void wakeUp() {
        wokenUp.set(true);
        network.wakeUp();
    }

    /** Sends later requests for any broker to the brokers that a response names, instead of the bootstrap servers. */
    public void useBrokersOf(MetadataResponse metadata) {
        pool.setAdvertised(metadata.brokers().stream().map(BrokerAddress::of).toList());
    }

    /** Returns the error of the last TLS handshake or login that failed, with its causes. */
    public @Nullable AuthenticationException lastAuthenticationError() {
        return network.lastAuthenticationError();
    }

    private CompletableFuture<Outcome> enqueue(
            @Nullable BrokerAddress broker, AbstractRequest.Builder<?> request, int messageBytes, long maxWaitMillis) {
        Call call = new Call(broker, request, messageBytes, maxWaitMillis, new CompletableFuture<>());
        submitted.add(call);
        return call.outcome;
    }

    private void step(long untilMillis) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        awaitingConnection.addAll(submitted);
        submitted.clear();
        awaitingConnection.removeIf(this::trySend);
        network.poll(Math.min(untilMillis, pool.takeWakeAt()));
    }

    private boolean trySend(Call call) {
        BrokerAddress broker = call.broker != null ? call.broker : pool.anyReady();
        if (broker == null || !pool.ready(broker)) {
            return false;
        }
        pool.send(broker, call.request, call.messageBytes, call.outcome::complete);
        network.allowWait(broker, call.maxWaitMillis);
        return true;
    }

    private void failCallsFor(BrokerAddress broker, UpstreamException cause) {
        awaitingConnection.removeIf(
                call -> (call.broker == null ? pool.clusterFailure() != null : call.broker.equals(broker))
                        && call.outcome.complete(new Disconnected(cause, false)));
    }

    @Override
    public void close() {
        network.close();
    }
}
