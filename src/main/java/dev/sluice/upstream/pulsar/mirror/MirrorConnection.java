package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.pulsar.client.BrokerConsumer;
import dev.sluice.upstream.pulsar.client.ClusterClient;
import dev.sluice.upstream.pulsar.client.Position;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.jspecify.annotations.Nullable;

/**
 * A mirror's connections to a cluster, and the entries that have arrived on them. Confined to the mirror's thread, but
 * for {@link #wake} and the listeners.
 */
final class MirrorConnection implements AutoCloseable {
    /** The entries that a mirror has asked for, in all its partitions, may take one part in this many of the pool. */
    private static final int PARTS_OF_POOL = 2;

    final EntryQueue entries;

    private final ClusterContext context;
    private final ReadThrottle throttle;
    private final ClusterClient client;
    private final Semaphore arrivals = new Semaphore(0);

    MirrorConnection(ClusterContext context) {
        MemoryPool pool = context.memory().mirrors();
        this.context = context;
        this.entries = new EntryQueue(pool);
        this.throttle = new ReadThrottle(pool, isRateLimited(), this::wake);
        this.client = ClusterClient.forReading(
                context.settings(), context.traffic(), TopicReader.heartbeatMillis(context.settings()), throttle);
    }

    private boolean isRateLimited() {
        return context.settings().maxBytesPerSecond() > 0;
    }

    int partitionCount(String topic, @Nullable String migratedTo) throws ExecutionException, InterruptedException {
        return await(client.submit(() -> client.partitionCount(topic, migratedTo)));
    }

    Optional<SchemaInfo> schema(String topic, byte[] version, @Nullable String migratedTo)
            throws ExecutionException, InterruptedException {
        return await(client.submit(() -> client.schema(topic, version, migratedTo)));
    }

    CompletableFuture<BrokerConsumer> subscribe(
            BrokerConsumer.Subscription subscription, @Nullable String migratedTo, BrokerConsumer.Listener listener) {
        return client.submit(() -> client.subscribe(subscription, context.agentName(), migratedTo, listener));
    }

    /** Returns a listener that queues a consumer's entries for the reader. */
    BrokerConsumer.Listener queueFor(PartitionReader reader) {
        return new BrokerConsumer.Listener() {
            @Override
            public void onEntry(BrokerConsumer consumer, Position position, ByteBuf frame) {
                entries.add(new EntryQueue.Received(reader, consumer, position, ByteBufUtil.getBytes(frame)));
                throttle.onEntry(frame.readableBytes());
                wake();
            }

            @Override
            public void onLost() {
                wake();
            }
        };
    }

    <T> T await(CompletableFuture<T> answer) throws ExecutionException, InterruptedException {
        throttle.allowAll();
        try {
            return client.await(answer);
        } finally {
            throttle.onResponse();
        }
    }

    /**
     * Unless the result is there by then, runs the action once all has arrived that the brokers send within the time.
     */
    void afterPause(long millis, CompletableFuture<?> result, Runnable action) {
        Runnable ping = () -> {
            var unused = client.ping().thenRun(action);
        };
        Future<?> timer = client.executor().schedule(ping, millis, TimeUnit.MILLISECONDS);
        var unused = result.whenComplete((value, error) -> timer.cancel(false));
    }

    /** Returns how many messages each partition may have asked for. The broker may answer each with a whole entry. */
    int permitsPerPartition(int partitions) {
        int most = isRateLimited() ? 10 : Math.max(50, 5_000 / partitions);
        long bytes = Math.min(context.memory().mirrors().capacity() / PARTS_OF_POOL, context.maxRequestedBytes());
        long fitting = bytes / partitions / Math.max(1, throttle.recentEntryBytes());
        return (int) Math.max(1, Math.min(most, fitting));
    }

    /** Releases the entries that have been decoded, and lets more arrive while the mirror stores their page. */
    void readAhead() {
        entries.releaseRemoved();
        throttle.allowMore(entries.bytes());
    }

    void forgetArrivals() {
        arrivals.drainPermits();
    }

    /** Waits until something has arrived since {@link #forgetArrivals}, or for the timeout. */
    void awaitArrival(long millis) throws InterruptedException {
        readAhead();
        var unused = arrivals.tryAcquire(millis, TimeUnit.MILLISECONDS);
    }

    void wake() {
        if (arrivals.availablePermits() == 0) {
            arrivals.release();
        }
    }

    boolean isWaitingForMemory() {
        return throttle.isWaitingForMemory();
    }

    long receivedBytes() {
        return throttle.bytes();
    }

    long now() {
        return context.now().elapsed();
    }

    @Override
    public void close() {
        client.close();
        entries.close();
        throttle.close();
    }
}
