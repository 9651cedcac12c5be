package dev.sluice.upstream;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.MemoryPool;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * The working memory for turning outbound batches into a broker's batches. It takes a few megabytes, so all clusters
 * share two instances. Encoding never waits for I/O, so an instance is soon free
 * again.
 */
public final class EncodingBuffers implements AutoCloseable {
    /** On typical messages, higher levels cost more time and compress no better. */
    public static final int DEFAULT_ZSTD_LEVEL = 1;

    /** Added to a new buffer's size, because the next batches may be a little larger. */
    private static final int SLACK_BYTES = 256 << 10;

    /**
     * Level 1 takes the first match that it finds, and a distant match costs more bits. Limiting the distance to 128
     * KiB makes large batches of readings or log lines smaller. Higher levels keep their own windows.
     */
    private static final int LEVEL_1_WINDOW_LOG = 17;

    private static final int MAX_INSTANCES = 2;
    private static final Deque<EncodingBuffers> IDLE = new ArrayDeque<>();
    private static int inUse;

    private final OutboundCursor cursor = new OutboundCursor();
    private final ZstdCompressCtx zstd = new ZstdCompressCtx();
    private ByteWriter records = new ByteWriter();
    private ByteWriter batch = new ByteWriter();
    private byte[] compressed = {};
    /** An array that a large message has grown beyond this is not kept. */
    private long maxKeptBytes = MemoryBudget.LARGE_BYTES;

    private MemoryPool.@Nullable Reservation reservation;

    private EncodingBuffers() {
        Heap.onShortage(this::dropArraysIfIdle);
    }

    /** Like {@link #acquire()}, but also sizes the buffers. The reservation is closed together with them. */
    static EncodingBuffers acquire(long expectedBytes, long maxKeptBytes, MemoryPool.Reservation reservation)
            throws InterruptedException {
        EncodingBuffers buffers = null;
        try {
            buffers = acquire();
            buffers.reservation = reservation;
            buffers.maxKeptBytes = maxKeptBytes;

            buffers.records = withCapacity(buffers.records, expectedBytes);
            buffers.batch = withCapacity(buffers.batch, expectedBytes);
            return buffers;
        } catch (InterruptedException | OutOfMemoryError e) {
            if (buffers != null) {
                buffers.close();
            } else {
                reservation.close();
            }
            throw e;
        }
    }

    /** A buffer that grows by itself doubles, and may end up twice as large as needed. */
    private static ByteWriter withCapacity(ByteWriter empty, long bytes) {
        return empty.array().length >= bytes ? empty : new ByteWriter((int) (bytes + Math.min(bytes, SLACK_BYTES)));
    }

    /** Waits for a free instance. Closing the instance returns it to the pool. */
    public static EncodingBuffers acquire() throws InterruptedException {
        synchronized (IDLE) {
            while (inUse >= Math.min(MAX_INSTANCES, Runtime.getRuntime().availableProcessors())) {
                IDLE.wait();
            }
            EncodingBuffers buffers = IDLE.isEmpty() ? new EncodingBuffers() : IDLE.pop();
            inUse++;
            return buffers;
        }
    }

    private void dropArraysIfIdle() {
        synchronized (IDLE) {
            if (IDLE.contains(this)) {
                dropArraysBeyond(0);
            }
        }
    }

    public OutboundCursor cursor() {
        return cursor;
    }

    /** Returns a buffer for encoded messages that are not yet grouped into batches. It starts out empty. */
    public ByteWriter records() {
        return records;
    }

    /** Returns a buffer for one uncompressed batch. It starts out empty. */
    public ByteWriter batch() {
        return batch;
    }

    /** Compresses with zstd in one call, into a new array whose first {@code headerBytes} are left to the caller. */
    public byte[] compressWithZstd(ByteWriter raw, int level, int headerBytes) {
        int bound = headerBytes + (int) Zstd.compressBound(raw.size());
        if (compressed.length < bound) {
            compressed = new byte[bound + Math.min(bound / 8, SLACK_BYTES)];
        }
        int size = zstd.setLevel(level)
                .setWindowLog(level == 1 ? LEVEL_1_WINDOW_LOG : 0)
                .compressByteArray(compressed, headerBytes, bound - headerBytes, raw.array(), 0, raw.size());
        byte[] result = Arrays.copyOf(compressed, headerBytes + size);
        Arrays.fill(result, 0, headerBytes, (byte) 0);
        return result;
    }

    @Override
    public void close() {
        try {
            dropArraysBeyond(maxKeptBytes);
        } finally {
            if (reservation != null) {
                reservation.close();
                reservation = null;
            }
            synchronized (IDLE) {
                IDLE.push(this);
                inUse--;
                IDLE.notifyAll();
            }
        }
    }

    private void dropArraysBeyond(long maxBytes) {
        records = emptied(records, maxBytes);
        batch = emptied(batch, maxBytes);
        compressed = compressed.length > maxBytes ? new byte[0] : compressed;
    }

    private static ByteWriter emptied(ByteWriter buffer, long maxBytes) {
        buffer.truncate(0);
        return buffer.array().length > maxBytes ? new ByteWriter() : buffer;
    }
}
