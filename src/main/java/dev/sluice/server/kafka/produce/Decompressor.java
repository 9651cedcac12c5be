package dev.sluice.server.kafka.produce;

import dev.sluice.kafka.SnappyBlocks;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.runtime.BufferPool;
import dev.sluice.runtime.Throwables;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.utils.BufferSupplier;

/** Decompresses the batches of one request, one after another into the same array, up to a limit. */
final class Decompressor implements AutoCloseable {
    private static final int MAX_BYTES = 32 << 20;

    private static final int INITIAL_BYTES = 256 << 10;
    private static final BufferPool ARRAYS = new BufferPool(INITIAL_BYTES);

    private final BufferSupplier buffers = BufferSupplier.create();
    private byte[] array = new byte[0];
    private int size;
    private long earlierBytes;

    static CompressionType codec(RecordBatch batch) {
        try {
            return batch.compressionType();
        } catch (IllegalArgumentException e) {
            throw new ApiErrorException(Errors.UNSUPPORTED_COMPRESSION_TYPE, "the compression codec is unknown");
        }
    }

    /** Returns the decompressed payload, which is valid until the next call. */
    ByteBuffer decompress(RecordBatch batch, ByteBuffer payload) {
        CompressionType codec = codec(batch);
        if (codec == CompressionType.NONE) {
            return payload;
        }
        earlierBytes += size;
        size = 0;
        if (earlierBytes >= MAX_BYTES) {
            throw new ApiErrorException(
                    ApiErrorException.RETRY_LATER,
                    "the request already holds " + MAX_BYTES + " bytes once it is decompressed");
        }
        if (codec == CompressionType.SNAPPY) {
            reserve(SnappyBlocks.declaredBytes(payload));
        }
        try {
            readAll(Compression.of(codec).build().wrapForInput(payload, batch.magic(), buffers));
        } catch (IOException | KafkaException | BufferUnderflowException e) {
            // A failed attempt counts towards the request's limit too, or a request could cause unlimited work.
            size = array.length;
            throw new ApiErrorException(
                    Errors.INVALID_RECORD, "the records are not valid " + codec + ": " + Throwables.rootMessage(e));
        }
        return ByteBuffer.wrap(array, 0, size);
    }

    private void readAll(InputStream stream) throws IOException {
        try (stream) {
            for (int next = stream.read(); next >= 0; next = stream.read()) {
                reserve(1);
                array[size++] = (byte) next;
                size += stream.readNBytes(array, size, array.length - size);
            }
        }
    }

    private void reserve(long bytes) {
        long needed = size + bytes;
        if (needed > MAX_BYTES) {
            throw InvalidMessageException.overLimit(
                    null, "a batch may have at most " + MAX_BYTES + " bytes once it is decompressed");
        }
        if (needed > array.length) {
            byte[] larger = ARRAYS.acquire((int)
                    Math.min(MAX_BYTES, Math.max(needed, Math.max(INITIAL_BYTES, 2L * array.length))));
            System.arraycopy(array, 0, larger, 0, size);
            ARRAYS.release(array);
            array = larger;
        }
    }

    @Override
    public void close() {
        ARRAYS.release(array);
    }
}
