package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.ConfigException;
import dev.sluice.runtime.Listeners;
import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TimeSource;
import dev.sluice.upstream.ResponseTimeout;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timer;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.opentelemetry.api.OpenTelemetry;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.api.ProducerAccessMode;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.client.impl.ConnectionPool;
import org.apache.pulsar.client.impl.MessageIdImpl;
import org.apache.pulsar.client.impl.PulsarClientImpl;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.apache.pulsar.client.impl.metrics.InstrumentProvider;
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

    /** The pool keeps one connection to each broker for each key. Lookups and readers use this one. */
    private static final int CONTROL_CONNECTION = 0;

    private static final int BULK_CONNECTION = 1;

    private final ClusterSettings cluster;
    private final Traffic traffic;
    private final ConnectionMonitor monitor;
    private final @Nullable ChannelHandler readHandler;
    private final @Nullable EntryQueue entries;
    private final boolean forwards;
    private final EventLoopGroup group = new NioEventLoopGroup(1, new DefaultThreadFactory("pulsar-io", true));
    private final EventLoop loop = group.next();
    private final Registration supervision = Supervisor.global().watch("Thread pulsar-io", loop);

    /** The client's default timer would tick a thousand times a second. */
    private final Timer timer =
            new HashedWheelTimer(new DefaultThreadFactory("pulsar-timer", true), 100, TimeUnit.MILLISECONDS);

    private final LookupRouter lookups;

    /** Completes once retrying is pointless: connections keep failing, or a broker has refused the agent. */
    private final CompletableFuture<UpstreamException> failure = new CompletableFuture<>();

    private final AtomicInteger failedConnections = new AtomicInteger();
    private final AtomicLong ids = new AtomicLong();
    private volatile MessageId lastMarkDeletePosition = MessageId.earliest;
    private @Nullable PulsarClientImpl stock;

    private ClusterClient(
            ClusterSettings cluster,
            Traffic traffic,
            ConnectionMonitor monitor,
            @Nullable ChannelHandler readHandler,
            @Nullable EntryQueue entries,
            boolean forwards) {
        this.cluster = cluster;
        this.traffic = traffic;
        this.monitor = monitor;
        this.readHandler = readHandler;
        this.entries = entries;
        this.forwards = forwards;
        ServerSelector servers = new ServerSelector(
                cluster.serverAddresses(), server -> ((Pool) stock().getCnxPool()).tryServer(server), loop);
        this.lookups = new LookupRouter(cluster, servers, this::stock, loop);
        long interval = monitor.checkIntervalMillis();
        var unused = loop.scheduleWithFixedDelay(
                () -> Listeners.runIsolated(monitor::check), interval, interval, TimeUnit.MILLISECONDS);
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
        return new ClusterClient(cluster, traffic, monitor, null, null, true);
    }

    /** Returns a client that receives bytes at least every heartbeat. The handler sees all received bytes first. */
    public static ClusterClient forReading(
            ClusterSettings cluster,
            Traffic traffic,
            long heartbeatMillis,
            ChannelHandler readHandler,
            EntryQueue entries) {
        return new ClusterClient(cluster, traffic, newMonitor(cluster, heartbeatMillis), readHandler, entries, false);
    }

    /** Returns a client for occasional requests and messages. */
    public static ClusterClient forRequests(ClusterSettings cluster, Traffic traffic) {
        return new ClusterClient(
                cluster, traffic, newMonitor(cluster, PulsarClientConfig.keepAliveMillis(cluster)), null, null, false);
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
     * Returns the stock client, for readers and for requests that this class lacks. The first call reads the
     * credentials.
     *
     * @throws UpstreamException if the credentials cannot be used
     */
    public synchronized PulsarClientImpl stock() {
        if (stock == null) {
            try {
                ClusterAuthentication login = new ClusterAuthentication(cluster);
                ClientConfigurationData config = PulsarClientConfig.withCredentials(cluster, login);
                config.setOpenTelemetry(OpenTelemetry.noop());
                Pool pool = new Pool(new InstrumentProvider(config.getOpenTelemetry()), config, login);
                stock = PulsarClientImpl.builder()
                        .conf(config)
                        .eventLoopGroup(group)
                        .connectionPool(pool)
                        .timer(timer)
                        .build();
                if (cluster.credentials().oauth().isPresent()) {
                    var unused = loop.scheduleWithFixedDelay(login::renewIfDue, 1, 1, TimeUnit.SECONDS);
                }
            } catch (IOException | ConfigException e) {
                throw PulsarErrors.translate(e);
            }
        }
        return stock;
    }

    /** Completes once one of the servers has let the agent in. */
    public CompletableFuture<?> logIn() {
        return lookups.atAnyServer(lookup -> CompletableFuture.completedFuture(true));
    }

    /** Returns the number of partitions, or 0 if the topic is not partitioned. The broker may create the topic. */
    public CompletableFuture<Integer> partitionCount(String topic) {
        return lookups.atAnyServer(lookup -> lookup.getPartitionedTopicMetadata(TopicName.get(topic), true, true))
                .thenApply(metadata -> ResponseLimits.checkPartitionCount(metadata.partitions));
    }

    /** Returns the name under which a partition is a topic of its own, given the result of {@link #partitionCount}. */
    public static String partitionName(String topic, int partitionCount, int partition) {
        return partitionCount == 0
                ? topic
                : TopicName.get(topic).getPartition(partition).toString();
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
        var unused = connectToOwner(partition)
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

    private CompletableFuture<ClientCnx> connectToOwner(String partition) {
        TopicName name = TopicName.get(partition);
        return lookups.atClusterOf(name, lookup -> lookup.getBroker(name)).thenCompose(owner -> {
            CompletableFuture<ClientCnx> control =
                    stock().getConnection(owner.getLogicalAddress(), owner.getPhysicalAddress(), CONTROL_CONNECTION);
            return forwards
                    ? stock().getConnection(owner.getLogicalAddress(), owner.getPhysicalAddress(), BULK_CONNECTION)
                    : control;
        });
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

    /** Waits as {@link #await} does, for a stock reader, which retries after a failed connection and never says why. */
    public <T> T awaitReader(CompletableFuture<T> result) throws InterruptedException, ExecutionException {
        await(CompletableFuture.anyOf(failure, result.handle((value, error) -> true)));
        throwIfFailed();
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

    /**
     * Throws the cause if connections have failed so that retrying is pointless. */
    public void throwIfFailed() {
        if (failure.isDone()) {
            throw failure.join();
        }
    }

    private void onConnectionFailure(UpstreamException cause) {
        if (failedConnections.incrementAndGet() >= cluster.serverAddresses().size() || cause.scope() != Scope.LINK) {
            failure.complete(cause);
        }
    }

    /** Returns the position of the reader that most recently requested the last message id. */
    public MessageId lastMarkDeletePosition() {
        return lastMarkDeletePosition;
    }

    /** Closes all sockets without notifying the brokers, which may be unresponsive. Does not wait. Thread-safe. */
    @Override
    public synchronized void close() {
        if (!group.isShuttingDown()) {
            supervision.close();
            loop.execute(monitor::discardUnsent);
            var unused = group.shutdownGracefully(0, 1, TimeUnit.SECONDS).addListener(stopped -> releaseStock());
        }
    }

    private synchronized void releaseStock() {
        timer.stop();
        if (stock != null) {
            var unused = stock.closeAsync();
        }
    }

    @SuppressWarnings("try") // The stock pool's close() is declared to throw any exception.
    private final class Pool extends ConnectionPool {
        private final ClusterAuthentication login;

        Pool(InstrumentProvider metrics, ClientConfigurationData config, ClusterAuthentication login)
                throws PulsarClientException {
            super(
                    metrics,
                    config,
                    group,
                    () -> newConnection(metrics, config, login),
                    Optional.of(new SystemResolver(loop)::asAddressResolver),
                    null);
            this.login = login;
        }

        /** A failure does not count against the cluster, because another server may work. */
        CompletableFuture<?> tryServer(InetSocketAddress server) {
            return super.getConnection(server, server, CONTROL_CONNECTION);
        }

        @Override
        public CompletableFuture<ClientCnx> getConnection(
                InetSocketAddress logical, InetSocketAddress physical, int key) {
            return super.getConnection(logical, physical, key).whenComplete((connection, error) -> {
                if (error != null) {
                    onConnectionFailure(PulsarErrors.translate(error));
                } else {
                    failedConnections.set(0);
                }
            });
        }

        @Override
        protected CompletableFuture<Channel> connectToPhysicalAddress(Channel channel, InetSocketAddress address) {
            BrokerConnection connection = channel.pipeline().get(BrokerConnection.class);
            SslHandler tls = channel.pipeline().get(SslHandler.class);
            if (tls != null) {
                // The monitor judges the handshake by its progress.
                tls.setHandshakeTimeoutMillis(0);
            }
            if (readHandler != null) {
                channel.pipeline().addFirst(readHandler);
            }
            channel.pipeline().addFirst(connection.progress);
            return login.prepare()
                    .thenComposeAsync(prepared -> super.connectToPhysicalAddress(channel, address), loop)
                    .whenComplete((connected, error) -> {
                        if (error != null) {
                            var unused = channel.close();
                        }
                    });
        }
    }

    private BrokerConnection newConnection(
            InstrumentProvider metrics, ClientConfigurationData config, ClusterAuthentication login) {
        return new BrokerConnection(
                cluster,
                config,
                login,
                metrics,
                loop,
                new SocketProgress(traffic, monitor::now),
                new BrokerConnection.Listener() {
                    @Override
                    public void onConnected(BrokerConnection connection) {
                        monitor.add(connection);
                    }

                    @Override
                    public void onAborted(UpstreamException cause) {
                        onConnectionFailure(cause);
                    }

                    @Override
                    public EntryQueue entries() {
                        return Objects.requireNonNull(entries, "this client has no readers");
                    }

                    @Override
                    public void onMarkDeletePosition(long ledger, long entry) {
                        lastMarkDeletePosition = new MessageIdImpl(ledger, entry, -1);
                    }
                });
    }
}
