package dev.sluice.upstream;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import dev.sluice.message.internal.ByteWriter;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;

/**
 * The working memory for turning outbound batches into a broker's batches. It takes a few megabytes, so all clusters
 * share a pool with at most one instance for each core. Encoding never waits for I/O, so an instance is soon free
 * again.
 */
public final class EncodingBuffers implements AutoCloseable {
    /** On typical messages, higher levels cost more time and compress no better. */
    public static final int DEFAULT_ZSTD_LEVEL = 1;

    /** An array that a very large message has grown beyond this is not kept. */
    private static final int MAX_KEPT_BYTES = 4 << 20;

    /**
     * Level 1 takes the first match that it finds, and a distant match costs more bits. Limiting the distance to 128
     * KiB makes large batches of readings or log lines smaller. Higher levels keep their own windows.
     */
    private static final int LEVEL_1_WINDOW_LOG = 17;

    private static final int MAX_INSTANCES = 4;
    private static final Deque<EncodingBuffers> IDLE = new ArrayDeque<>();
    private static int inUse;

    private final OutboundCursor cursor = new OutboundCursor();
    private final ZstdCompressCtx zstd = new ZstdCompressCtx();
    private ByteWriter records = new ByteWriter();
    private ByteWriter batch = new ByteWriter();
    private byte[] compressed = {};

    private EncodingBuffers() {}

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
            compressed = new byte[bound + bound / 8];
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
            records = emptied(records);
            batch = emptied(batch);
            compressed = compressed.length > MAX_KEPT_BYTES ? new byte[0] : compressed;
        } finally {
            synchronized (IDLE) {
                IDLE.push(this);
                inUse--;
                IDLE.notifyAll();
            }
        }
    }

    private static ByteWriter emptied(ByteWriter buffer) {
        buffer.truncate(0);
        return buffer.array().length > MAX_KEPT_BYTES ? new ByteWriter() : buffer;
    }
}
