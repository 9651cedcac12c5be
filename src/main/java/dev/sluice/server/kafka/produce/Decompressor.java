package dev.sluice.server.kafka.produce;

import dev.sluice.kafka.SnappyBlocks;
import dev.sluice.runtime.Throwables;
import dev.sluice.server.DecompressionBuffer;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.io.IOException;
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
    private final BufferSupplier buffers = BufferSupplier.create();
    private final DecompressionBuffer target;
    private final int maxBytes;
    private long earlierBytes;

    Decompressor(int maxBytes, RequestMemory memory) {
        this.target = new DecompressionBuffer("a batch", maxBytes, memory);
        this.maxBytes = maxBytes;
    }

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
        if (earlierBytes >= maxBytes) {
            throw new ApiErrorException(
                    ApiErrorException.RETRY_LATER,
                    "the request already holds " + maxBytes + " bytes once it is decompressed");
        }
        ByteBuffer plain = null;
        try {
            plain = codec == CompressionType.SNAPPY
                    ? decompressSnappy(payload)
                    : target.readAll(Compression.of(codec).build().wrapForInput(payload, batch.magic(), buffers));
            return plain;
        } catch (IOException | KafkaException | BufferUnderflowException e) {
            throw new ApiErrorException(
                    Errors.INVALID_RECORD, "the records are not valid " + codec + ": " + Throwables.rootMessage(e));
        } finally {
            // A failed attempt counts towards the request's limit too, or a request could cause unlimited work.
            earlierBytes += plain == null ? target.capacity() : plain.remaining();
        }
    }

    private ByteBuffer decompressSnappy(ByteBuffer payload) throws IOException {
        ByteBuffer plain = target.allocate(SnappyBlocks.declaredBytes(payload));
        SnappyBlocks.decompress(payload, plain.array());
        return plain;
    }

    @Override
    public void close() {
        target.close();
    }
}
