package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.MirrorSpec;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.pulsar.client.ClusterClient;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.ReaderBuilder;

/** Reads a topic for a mirror, with one {@link PartitionReader} for each partition. */
public final class PulsarTopicReader implements TopicReader {

    private static final int PAGE_MESSAGES = 5_000;
    private static final int PAGE_BYTES = 1 << 20;
    private static final long POLL_MILLIS = 1_000;

    private static final long SHORT_POLL_MILLIS = 20;

    private final ClusterContext context;
    private final TableSettings table;
    private final List<PartitionReader> partitionReaders = new ArrayList<>();
    private final ReadThrottle throttle = new ReadThrottle();
    private final Semaphore arrivals = new Semaphore(0);
    private final MessageDecoder decoder;
    private final ClusterClient client;
    private int queueSize;
    private int nextPartition;

    public PulsarTopicReader(ClusterContext context, MirrorSpec mirror) {
        this.context = context;
        this.table = mirror.table();
        ByteReader in = new ByteReader(mirror.checkpoint());
        this.decoder = new MessageDecoder(
                context.settings().encryption(), table.cryptoFailureAction(), in.hasMore() ? in.varint() : 0);
        if (in.hasMore()) {
            partitionReaders.addAll(in.list(() -> PartitionReader.read(this, in)));
        }
        this.client = ClusterClient.forReading(
                context.settings(), context.traffic(), TopicReader.heartbeatMillis(context.settings()), throttle);
    }

    @Override
    public void findEnd() throws Exception {
        if (decoder.hasNewKeys()) {
            throw new CheckpointOutdatedException("messages were withheld, and the keys have changed");
        }
        int partitionCount = await(client.submit(() -> client.partitionCount(table.topic())));
        int partitions = Math.max(1, partitionCount);
        if (partitions < partitionReaders.size()) {
            throw new CheckpointOutdatedException("its topic was created anew");
        }
        queueSize = context.settings().maxBytesPerSecond() > 0 ? 10 : Math.max(50, 1_000 / partitions);
        for (int i = 0; i < partitions; i++) {
            if (i == partitionReaders.size()) {
                partitionReaders.add(new PartitionReader(this));
            }
            partitionReaders.get(i).findEnd(ClusterClient.partitionName(table.topic(), partitionCount, i));
        }
    }

    @Override
    public boolean isAtEnd() {
        return partitionReaders.stream().allMatch(PartitionReader::isAtEnd);
    }

    @Override
    public List<StoredMessage> poll() throws Exception {
        List<StoredMessage> page = new ArrayList<>();
        arrivals.drainPermits();
        boolean wasAtEnd = isAtEnd();
        if (!fill(page) && wasAtEnd == isAtEnd()) {
            throttle.allowMore();
            var unused = arrivals.tryAcquire(wasAtEnd ? POLL_MILLIS : SHORT_POLL_MILLIS, TimeUnit.MILLISECONDS);
            fill(page);
        }
        client.throwIfFailed();
        if (partitionReaders.stream().anyMatch(PartitionReader::wasDisconnected)) {
            throw new UpstreamException(UpstreamException.Scope.LINK, "the connection was closed");
        }
        return page;
    }

    /** Returns whether any message arrived, even one that adds no row. */
    private boolean fill(List<StoredMessage> page) throws Exception {
        long bytes = 0;
        int count = 0;
        for (int idle = 0; idle < partitionReaders.size() && count < PAGE_MESSAGES && bytes < PAGE_BYTES; ) {
            int partition = nextPartition % partitionReaders.size();
            Message<byte[]> message = partitionReaders.get(partition).poll();
            if (message == null) {
                idle++;
                nextPartition = partition + 1;
            } else {
                decoder.decode(message, partition, page);
                bytes += message.size();
                count++;
            }
        }
        nextPartition++;
        return count > 0;
    }

    ReaderBuilder<byte[]> newReader() {
        ReaderBuilder<byte[]> builder = client.stock()
                .newReader()
                .receiverQueueSize(queueSize)
                // By default the client drops a chunked message that takes over a minute to arrive.
                .expireTimeOfIncompleteChunkedMessage(0, TimeUnit.MILLISECONDS);
        return table.subscriptionName().map(builder::subscriptionName).orElse(builder);
    }

    <T> T await(CompletableFuture<T> answer) throws ExecutionException, InterruptedException {
        throttle.allowAll();
        try {
            return client.awaitReader(answer);
        } finally {
            throttle.allowMore();
        }
    }

    Position lastMarkDeletePosition() {
        return Position.of(client.lastMarkDeletePosition());
    }

    long now() {
        return context.now().elapsed();
    }

    @Override
    public byte[] checkpoint() {
        ByteWriter out = new ByteWriter().varint(decoder.failedKeysFingerprint());
        return out.list(partitionReaders, partitionReader -> partitionReader.write(out))
                .toArray();
    }

    @Override
    public long receivedBytes() {
        return throttle.bytes();
    }

    @Override
    public long takeUndecryptable() {
        return decoder.takeFailures();
    }

    @Override
    public void wake() {
        arrivals.release();
    }

    @Override
    public UpstreamException translate(Throwable error) {
        return PulsarErrors.translate(error);
    }

    @Override
    public void close() {

        client.close();
    }
}
