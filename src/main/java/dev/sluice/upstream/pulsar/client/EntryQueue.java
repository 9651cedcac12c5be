package dev.sluice.upstream.pulsar.client;

import dev.sluice.runtime.MemoryPool;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.apache.pulsar.common.api.proto.CommandMessage;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.apache.pulsar.common.protocol.Commands;
import org.jspecify.annotations.Nullable;

/**
 * The entries that a mirror has received, as they came from the broker. The stock client decompresses and splits an
 * entry as soon as it gets it, so it gets each one only when the mirror has the memory for that. Thread-safe.
 */
public final class EntryQueue implements AutoCloseable {
    /** An entry exists decompressed, as the client's messages, and as Sluice's. */
    private static final int COPIES = 3;

    private static final int CLIENT_MESSAGE_OVERHEAD_BYTES = 900;
    private static final int ENTRY_OVERHEAD_BYTES = 256;

    private record Queued(ReceivedEntry entry, Runnable handOver, long wireBytes, long decodedBytes) {}

    private final Queue<Queued> entries = new ArrayDeque<>();
    private final MemoryPool.Reservation reservation;
    private final ResponseLimits limits;
    private final IntConsumer onArrival;

    /** @param onArrival gets each entry's size, on the I/O thread */
    public EntryQueue(MemoryPool pool, int maxEntryBytes, IntConsumer onArrival) {
        this.reservation = pool.charge(0);
        this.limits = new ResponseLimits(maxEntryBytes);
        this.onArrival = onArrival;
    }

    /**
     * Queues a copy of an entry. It must run on the I/O thread.
     *
     * @throws UpstreamException if the entry claims to be too large
     */
    void add(CommandMessage command, ByteBuf frame, Consumer<ByteBuf> stockClient) {
        MessageMetadata metadata = parseMetadata(frame);
        if (metadata != null) {
            limits.checkEntry(metadata);
        }
        int bytes = frame.readableBytes();
        ByteBuf copy = Unpooled.wrappedBuffer(ByteBufUtil.getBytes(frame));
        ReceivedEntry received = ReceivedEntry.of(command.getConsumerId(), command.getMessageId(), metadata);
        boolean isOnlyCopied = metadata == null
                || (received.chunk() != null && !received.chunk().isLast());
        Queued entry = new Queued(
                received,
                () -> stockClient.accept(copy),
                (long) bytes + ENTRY_OVERHEAD_BYTES,
                isOnlyCopied ? bytes : decodedBytes(bytes, Objects.requireNonNull(metadata)));
        synchronized (this) {
            entries.add(entry);
            reservation.resize(reservation.bytes() + entry.wireBytes);
        }
        onArrival.accept(bytes);
    }

    /** Returns null for an entry that the stock client discards as corrupt. */
    private static @Nullable MessageMetadata parseMetadata(ByteBuf entry) {
        try {
            return Commands.parseMessageMetadata(entry.duplicate());
        } catch (RuntimeException corrupt) {
            return null;
        }
    }

    private static long decodedBytes(int bytes, MessageMetadata metadata) {
        return (long) COPIES * Math.max(bytes, metadata.getUncompressedSize())
                + (long) CLIENT_MESSAGE_OVERHEAD_BYTES * metadata.getNumMessagesInBatch();
    }

    public synchronized boolean isEmpty() {
        return entries.isEmpty();
    }

    /** Returns the memory that decoding the first entry takes, or 0 if there is none. */
    public synchronized long firstDecodedBytes() {
        return entries.isEmpty() ? 0 : entries.element().decodedBytes;
    }

    /**
     * Decodes the entries that fit into this much memory, and returns them once the readers have their messages.
     */
    public List<ReceivedEntry> handOver(long maxDecodedBytes, ClusterClient client)
            throws InterruptedException, ExecutionException {
        List<Queued> taken = take(maxDecodedBytes);
        // The stock client passes each message on through its internal thread, in order.
        CompletableFuture.runAsync(() -> taken.forEach(entry -> entry.handOver.run()), client.executor())
                .thenRunAsync(() -> {}, client.stock().getInternalExecutorService())
                .get();
        return taken.stream().map(Queued::entry).toList();
    }

    private synchronized List<Queued> take(long maxDecodedBytes) {
        List<Queued> taken = new ArrayList<>();
        long wireBytes = 0;
        for (long left = maxDecodedBytes; !entries.isEmpty() && entries.element().decodedBytes <= left; ) {
            Queued entry = entries.remove();
            taken.add(entry);
            left -= entry.decodedBytes;
            wireBytes += entry.wireBytes;
        }
        reservation.resize(reservation.bytes() - wireBytes);
        return taken;
    }

    @Override
    public synchronized void close() {
        entries.clear();
        reservation.close();
    }
}
