package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.Continuity;
import dev.sluice.upstream.MirrorSpec;
import dev.sluice.upstream.PageMemory;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.pulsar.client.ClusterClient;
import dev.sluice.upstream.pulsar.client.EntryQueue;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import dev.sluice.upstream.pulsar.client.ReceivedEntry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.ReaderBuilder;

/** Reads a topic for a mirror, with one {@link PartitionReader} for each partition. */
public final class PulsarTopicReader implements TopicReader {

    /** The client's messages are much larger than Sluice's, so a page is decoded in parts of this size. */
    private static final int DECODE_STEP_BYTES = 1 << 20;

    /** The entries that a mirror has asked for, in all its partitions, may take one part in this many of the pool. */
    private static final int PARTS_OF_POOL = 2;

    private static final long POLL_MILLIS = 1_000;

    private static final long SHORT_POLL_MILLIS = 20;

    private final ClusterContext context;
    private final TableSettings table;
    private final List<PartitionReader> partitionReaders = new ArrayList<>();
    private final List<PartitionReader> replacedPartitions;
    private final ReadThrottle throttle;
    private final EntryQueue entries;
    private final PageMemory memory;
    private final Semaphore arrivals = new Semaphore(0);
    private final MessageDecoder decoder;
    private final ClusterClient client;
    private long nextConsumerId;

    public PulsarTopicReader(ClusterContext context, MirrorSpec mirror) {
        this.context = context;
        this.table = mirror.table();
        ByteReader in = new ByteReader(mirror.checkpoint());
        this.decoder = new MessageDecoder(
                context.settings().encryption(), table.cryptoFailureAction(), in.hasMore() ? in.varint() : 0);
        partitionReaders.addAll(readPartitions(mirror.checkpoint()));
        this.replacedPartitions = readPartitions(mirror.replacedCheckpoint());
        MemoryPool pool = context.memory().mirrors();
        this.memory = new PageMemory(context.memory());
        this.throttle = new ReadThrottle(pool, this::wake);
        this.entries = new EntryQueue(pool, memory.maxRecordBytes(), bytes -> {
            throttle.onEntry(bytes);
            wake();
        });
        this.client = ClusterClient.forReading(
                context.settings(),
                context.traffic(),
                TopicReader.heartbeatMillis(context.settings()),
                throttle,
                entries);
    }

    private List<PartitionReader> readPartitions(byte[] checkpoint) {
        ByteReader in = new ByteReader(checkpoint);
        if (!in.hasMore()) {
            return List.of();
        }
        var unusedFingerprint = in.varint();
        List<PartitionReader> readers = in.list(() -> PartitionReader.read(this, in));
        // A checkpoint may end after either of these parts.
        if (in.hasMore()) {
            readers.forEach(reader -> reader.chunkedMessages.read(in));
        }
        if (in.hasMore()) {
            readers.forEach(reader -> reader.evidence.read(in));
        }
        return readers;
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

        for (int i = 0; i < partitions; i++) {
            if (i == partitionReaders.size()) {
                partitionReaders.add(new PartitionReader(this));
            }
            partitionReaders.get(i).replaced = i < replacedPartitions.size() ? replacedPartitions.get(i) : null;
            partitionReaders.get(i).findEnd(ClusterClient.partitionName(table.topic(), partitionCount, i));
        }
    }

    @Override
    public boolean isAtEnd() {
        return partitionReaders.stream().allMatch(PartitionReader::isAtEnd);
    }

    /** Compaction and deletion apply to a whole topic, so the partition that shows the most speaks for all. */
    @Override
    public Continuity continuity() {
        return partitionReaders.stream()
                .map(PartitionReader::continuity)
                .min(Comparator.naturalOrder())
                .orElseThrow();
    }

    @Override
    public List<StoredMessage> poll() throws Exception {
        List<StoredMessage> page = new ArrayList<>();
        arrivals.drainPermits();
        boolean wasAtEnd = isAtEnd();
        if (!fill(page) && wasAtEnd == isAtEnd()) {
            memory.release();
            throttle.allowMore();
            var unused = arrivals.tryAcquire(wasAtEnd ? POLL_MILLIS : SHORT_POLL_MILLIS, TimeUnit.MILLISECONDS);
            fill(page);
        }
        memory.shrinkToFit();
        client.throwIfFailed();
        if (partitionReaders.stream().anyMatch(PartitionReader::wasDisconnected)) {
            throw new UpstreamException(UpstreamException.Scope.LINK, "the connection was closed");
        }
        return page;
    }

    /** Decodes entries until the page is full or none is left. Returns whether there were any, even without a row. */
    private boolean fill(List<StoredMessage> page) throws Exception {
        boolean received = drainReaders(page);
        while (!entries.isEmpty() && !memory.isFull()) {
            long bytes = Math.max(entries.firstDecodedBytes(), DECODE_STEP_BYTES);
            memory.reserve();
            memory.reserveLarge(bytes);
            for (ReceivedEntry entry : entries.handOver(bytes, client)) {
                partitionReaders.forEach(reader -> reader.onEntry(entry));
            }
            drainReaders(page);
            received = true;
        }
        return received;
    }

    private boolean drainReaders(List<StoredMessage> page) throws Exception {
        boolean received = false;
        for (int partition = 0; partition < partitionReaders.size(); partition++) {
            PartitionReader reader = partitionReaders.get(partition);
            for (Message<byte[]> message = reader.poll(); message != null; message = reader.poll()) {
                int first = page.size();
                decoder.decode(message, partition, page);
                for (int i = first; i < page.size(); i++) {
                    memory.add(page.get(i));
                }
                received = true;
            }
        }
        return received;
    }

    @Override
    public boolean releasePage() {
        memory.release();
        return true;
    }

    @Override
    public boolean isWaitingForMemory() {
        return throttle.isWaitingForMemory();
    }

    /** Must be called once for each reader that is created. See {@link ReceivedEntry#consumerId}. */
    long takeConsumerId() {
        return nextConsumerId++;
    }

    int maxMessageBytes() {
        return memory.maxRecordBytes();
    }

    int permitsPerPartition() {
        int entryBytes = throttle.recentEntryBytes();
        if (entryBytes == 0) {
            return FlowControl.INITIAL_PERMITS;
        }
        int partitions = partitionReaders.size();
        int most = context.settings().maxBytesPerSecond() > 0 ? 10 : Math.max(50, 1_000 / partitions);
        long fitting = context.memory().mirrors().capacity() / PARTS_OF_POOL / partitions / entryBytes;
        return (int) Math.max(1, Math.min(most, fitting));
    }

    ReaderBuilder<byte[]> newReader() {
        ReaderBuilder<byte[]> builder = client.stock()
                .newReader()
                .receiverQueueSize(FlowControl.INITIAL_PERMITS)
                // By default the client drops a chunked message that takes over a minute to arrive.
                .expireTimeOfIncompleteChunkedMessage(0, TimeUnit.MILLISECONDS);
        return table.subscriptionName().map(builder::subscriptionName).orElse(builder);
    }

    <T> T await(CompletableFuture<T> answer) throws ExecutionException, InterruptedException {
        throttle.allowAll();
        try {
            return client.awaitReader(answer);
        } finally {
            throttle.onResponse();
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
        out.list(partitionReaders, reader -> reader.write(out));
        partitionReaders.forEach(reader -> reader.chunkedMessages.write(out));
        partitionReaders.forEach(reader -> reader.evidence.write(out));
        return out.toArray();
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
        entries.close();
        throttle.close();
        memory.close();
    }
}
