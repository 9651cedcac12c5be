package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.runtime.TimeSource;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoop;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.apache.pulsar.client.api.ProducerAccessMode;
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.client.impl.LookupTopicResult;
import org.apache.pulsar.client.impl.PulsarClientImpl;
import org.apache.pulsar.common.naming.TopicName;
import org.apache.pulsar.common.protocol.Commands;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.jspecify.annotations.Nullable;

/**
 * A set of connections to one cluster, on one I/O thread. Nothing is read or connected before it is needed. Methods
 * that return a future or a producer must be called on that thread, and their futures complete on it. Other threads use
 * {@link #submit} and {@link #await}.
 */
public final class ClusterClient implements AutoCloseable {
    /** Opening a topic takes fewer round trips than this, including the connection to its broker. */
    public static final int MAX_PINGS_PER_REQUEST = 8;

    /** The pool keeps one connection to each broker for each key. Lookups and consumers use this one. */
    private static final int CONTROL_CONNECTION = 0;

    private static final int BULK_CONNECTION = 1;

    private final ClusterSettings cluster;
    private final ConnectionMonitor monitor;
    private final boolean forwards;
    private final ClientResources resources;
    private final EventLoop loop;
    private final LookupRouter lookups;
    private final AtomicLong ids = new AtomicLong();

    private ClusterClient(
            ClusterSettings cluster,
            Traffic traffic,
            ConnectionMonitor monitor,
            @Nullable ChannelHandler readHandler,
            boolean forwards) {
        this.cluster = cluster;
        this.monitor = monitor;
        this.forwards = forwards;
        this.resources = new ClientResources(cluster, traffic, monitor, readHandler);
        this.loop = resources.loop;
        ServerSelector.Connector direct = (server, topic) ->
                stock().getConnection(server, server, CONTROL_CONNECTION).thenApply(connection -> server);
        ServerSelector servers = new ServerSelector(
                cluster.serverAddresses(),
                cluster.hasWebServiceUrls()
                        ? new WebServiceLookup(cluster, new WebServiceClient(cluster, traffic, loop), direct, loop)
                        : direct,
                loop);
        this.lookups = new LookupRouter(cluster, servers, this::stock, loop);
    }

    /**
     * Returns a client whose producers have connections of their own. Lookups are then not queued behind entries, and a
     * rate limit can be told from a dead link.
     *
     * @param timeout shared with the cluster's earlier clients, because it has measured the link
     */
    public static ClusterClient forForwarding(
            ClusterSettings cluster, Traffic traffic, ResponseTimeout timeout, LongConsumer onThrottled) {
        ConnectionMonitor monitor = new ConnectionMonitor(
                timeout, PulsarClientConfig.keepAliveMillis(cluster), TimeSource.SYSTEM::monotonic, onThrottled);
        return new ClusterClient(cluster, traffic, monitor, null, true);
    }

    /** Returns a client that receives bytes at least every heartbeat. The handler sees all received bytes first. */
    public static ClusterClient forReading(
            ClusterSettings cluster, Traffic traffic, long heartbeatMillis, ChannelHandler readHandler) {
        return new ClusterClient(cluster, traffic, newMonitor(cluster, heartbeatMillis), readHandler, false);
    }

    /** Returns a client for occasional requests and messages. */
    public static ClusterClient forRequests(ClusterSettings cluster, Traffic traffic) {
        return new ClusterClient(
                cluster, traffic, newMonitor(cluster, PulsarClientConfig.keepAliveMillis(cluster)), null, false);
    }

    private static ConnectionMonitor newMonitor(ClusterSettings cluster, long keepAliveMillis) {
        return new ConnectionMonitor(
                new ResponseTimeout(cluster.requestTimeoutMillis()),
                keepAliveMillis,
                TimeSource.SYSTEM::monotonic,
                millis -> {});
    }

    /** Returns the I/O thread, which rejects tasks once the client is closed. */
    public ScheduledExecutorService executor() {
        return loop;
    }

    /**
     * Returns the stock client, for requests that this class lacks. The first call reads the
     * credentials.
     *
     * @throws UpstreamException if the credentials cannot be used
     */
    public PulsarClientImpl stock() {
        return resources.stock();
    }

    /** Completes once one of the servers has let the agent in. */
    public CompletableFuture<?> logIn() {
        // A web service can only be asked about a topic. It refuses a topic only after it has accepted the login.
        return lookups.at(null, TopicName.get("sluice-check"), lookup -> CompletableFuture.completedFuture(true))
                .exceptionallyCompose(error -> PulsarErrors.translate(error).scope() == UpstreamException.Scope.TOPIC
                        ? CompletableFuture.completedFuture(true)
                        : CompletableFuture.failedFuture(error));
    }

    /** Completes once there is a connection to the broker that owns the topic. */
    public CompletableFuture<?> connectToOwner(String topic) {
        return connectToOwner(TopicName.get(topic), null);
    }

    private CompletableFuture<ClientCnx> connectToOwner(TopicName topic, @Nullable String migratedTo) {
        return lookups.at(migratedTo, topic, lookup -> lookup.getBroker(topic)).thenCompose(this::connect);
    }

    /** Returns the number of partitions, or 0 if the topic is not partitioned. The broker may create the topic. */
    public CompletableFuture<Integer> partitionCount(String topic) {
        return partitionCount(topic, null);
    }

    /** Asks the cluster to which the topic has migrated, or with null the configured one. */
    public CompletableFuture<Integer> partitionCount(String topic, @Nullable String migratedTo) {
        TopicName name = TopicName.get(topic);
        return lookups.at(migratedTo, name, lookup -> lookup.getPartitionedTopicMetadata(name, true, true))
                .thenApply(metadata -> ResponseLimits.checkPartitionCount(metadata.partitions));
    }

    /** Returns the name under which a partition is a topic of its own, given the result of {@link #partitionCount}. */
    public static String partitionName(String topic, int partitionCount, int partition) {
        return partitionCount == 0
                ? topic
                : TopicName.get(topic).getPartition(partition).toString();
    }

    /** Fetches a version of the topic's schema, which is empty if the broker no longer has it. */
    public CompletableFuture<Optional<SchemaInfo>> schema(String topic, byte[] version, @Nullable String migratedTo) {
        TopicName name = TopicName.get(topic);
        return lookups.at(migratedTo, name, lookup -> lookup.getSchema(name, version));
    }

    /** Registers the schema, unless the topic has one. */
    public CompletableFuture<?> ensureSchema(String topic, String partition, SchemaInfo schema) {
        TopicName name = TopicName.get(topic);
        return lookups.atClusterOf(name, lookup -> lookup.getSchema(name)).thenCompose(existing -> {
            if (existing.isPresent()) {
                return CompletableFuture.completedFuture(true);
            }
            ProducerHandle producer = openProducer(partition, null, schema);
            return producer.opened().thenCompose(opened -> producer.close()).thenApply(closed -> true);
        });
    }

    /** Starts opening a producer. If the name is null, the broker chooses a new one. */
    public ProducerHandle openProducer(String partition, @Nullable String name) {
        return openProducer(partition, name, null);
    }

    private ProducerHandle openProducer(String partition, @Nullable String name, @Nullable SchemaInfo schema) {
        long id = ids.getAndIncrement();
        BrokerProducer producer = new BrokerProducer(
                id, stock()::newRequestId, monitor, url -> lookups.onMigrated(TopicName.get(partition), url));
        boolean encrypts = !cluster.encryption().publicKeys().isEmpty();
        TopicName topic = TopicName.get(partition);
        var unused = lookups.atClusterOf(topic, lookup -> lookup.getBroker(topic))
                .thenCompose(this::connect)
                .thenAcceptAsync(
                        connection -> producer.open(
                                (BrokerConnection) connection,
                                requestId -> Commands.newProducer(
                                        partition,
                                        id,
                                        requestId,
                                        name,
                                        encrypts,
                                        Map.of(),
                                        schema,
                                        /* epoch= */ 0,
                                        name != null,
                                        ProducerAccessMode.Shared,
                                        Optional.empty(),
                                        /* isTxnEnabled= */ false)),
                        loop)
                .whenCompleteAsync(
                        (requested, error) -> {
                            if (error != null) {
                                producer.end(PulsarErrors.translate(error));
                            }
                        },
                        loop);
        return producer;
    }

    /**
     * Opens a consumer at the partition's broker.
     *
     * @param migratedTo the cluster to use instead of the configured one
     */
    public CompletableFuture<BrokerConsumer> subscribe(
            BrokerConsumer.Subscription subscription,
            String consumerName,
            @Nullable String migratedTo,
            BrokerConsumer.Listener listener) {
        return connectToOwner(TopicName.get(subscription.partition()), migratedTo)
                .thenComposeAsync(
                        connection -> new BrokerConsumer(
                                        ids.getAndIncrement(),
                                        stock()::newRequestId,
                                        (BrokerConnection) connection,
                                        listener)
                                .subscribe(subscription, consumerName),
                        loop);
    }

    private CompletableFuture<ClientCnx> connect(LookupTopicResult owner) {
        CompletableFuture<ClientCnx> control =
                stock().getConnection(owner.getLogicalAddress(), owner.getPhysicalAddress(), CONTROL_CONNECTION);
        return forwards
                ? stock().getConnection(owner.getLogicalAddress(), owner.getPhysicalAddress(), BULK_CONNECTION)
                : control;
    }

    /** Completes once every broker has read all that was sent to it before this call, or its connection has ended. */
    public CompletableFuture<?> ping() {
        return monitor.pingAll();
    }

    /** Starts a request on the I/O thread. Thread-safe. */
    public <T> CompletableFuture<T> submit(Supplier<CompletableFuture<T>> request) {
        return CompletableFuture.completedFuture(true).thenComposeAsync(started -> request.get(), loop);
    }

    /** Starts a request on the I/O thread, and waits for its result. */
    public <T> T call(Supplier<CompletableFuture<T>> request) throws InterruptedException, ExecutionException {
        return await(submit(request));
    }

    /**
     * Waits for a result. The wait is measured in pings, which a slow link delays as much as the request itself.
     *
     * @throws UpstreamException if the cluster answers the pings but not the request
     */
    public <T> T await(CompletableFuture<T> result) throws InterruptedException, ExecutionException {
        for (int pings = 0; !isDoneWithin(result, cluster.requestTimeoutMillis() / 2); pings++) {
            if (pings == MAX_PINGS_PER_REQUEST) {
                throw PulsarErrors.requestStalled();
            }
            CompletableFuture.anyOf(result, submit(() -> ping().thenApply(answered -> true)))
                    .get();
        }
        return result.get();
    }

    private static boolean isDoneWithin(Future<?> future, long millis) throws InterruptedException, ExecutionException {
        try {
            future.get(millis, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException notYet) {
            return false;
        }
    }

    /** Closes all sockets without notifying the brokers, which may be unresponsive. Does not wait. Thread-safe. */
    @Override
    public void close() {
        resources.close();
    }
}
