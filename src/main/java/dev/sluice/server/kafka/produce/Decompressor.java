package dev.sluice.server.kafka.produce;

import dev.sluice.kafka.SnappyBlocks;
import dev.sluice.runtime.Throwables;
import dev.sluice.server.DecompressionBuffer;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.utils.BufferSupplier;
import org.apache.kafka.common.utils.ByteUtils;
import org.jspecify.annotations.Nullable;

/** Decompresses the batches of one request, one after another into the same array, up to a limit. */
final class Decompressor implements AutoCloseable {
    /** A larger payload is decompressed record by record, since it is in memory itself, and so are its messages. */
    private static final int MAX_WHOLE_BYTES = 4 << 20;

    private static final int MAX_VARINT_BYTES = 5;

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

    /** Passes on a batch's records in one or more pieces, each of which is valid until the next. */
    void decompressRecords(RecordBatch batch, ByteBuffer payload, Consumer<ByteBuffer> records) {
        CompressionType codec = codec(batch);
        if (codec == CompressionType.NONE
                || payload.remaining() <= MAX_WHOLE_BYTES
                || (codec == CompressionType.SNAPPY && !SnappyBlocks.hasOnlyBlocksUpTo(payload, MAX_WHOLE_BYTES))) {
            records.accept(decompress(batch, payload));
            return;
        }
        checkRequestHasRoom();
        long batchBytes = 0;
        try (InputStream in = new BufferedInputStream(open(batch, payload))) {
            for (ByteBuffer record = readRecord(in); record != null; record = readRecord(in)) {
                batchBytes += record.remaining();
                target.checkLimit(batchBytes);
                records.accept(record);
            }
        } catch (IOException | KafkaException | BufferUnderflowException e) {
            throw invalid(codec, e);
        } finally {
            earlierBytes += Math.max(batchBytes, target.capacity());
        }
    }

    /** Returns the next record with its length, or null at the end. */
    private @Nullable ByteBuffer readRecord(InputStream in) throws IOException {
        in.mark(MAX_VARINT_BYTES);
        ByteBuffer start = ByteBuffer.wrap(in.readNBytes(MAX_VARINT_BYTES));
        if (!start.hasRemaining()) {
            return null;
        }
        in.reset();
        long length;
        try {
            length = Integer.toUnsignedLong(ByteUtils.readVarint(start));
        } catch (IllegalArgumentException e) {
            throw new IOException("a record's length does not end", e);
        }
        ByteBuffer record = target.allocate(start.position() + length);
        if (in.readNBytes(record.array(), 0, record.remaining()) < record.remaining()) {
            throw new EOFException("a record is cut short");
        }
        return record;
    }

    /** Returns the decompressed payload, which is valid until the next call. */
    ByteBuffer decompress(RecordBatch batch, ByteBuffer payload) {
        CompressionType codec = codec(batch);
        if (codec == CompressionType.NONE) {
            return payload;
        }
        checkRequestHasRoom();
        ByteBuffer plain = null;
        try {
            plain = codec == CompressionType.SNAPPY ? decompressSnappy(payload) : target.readAll(open(batch, payload));
            return plain;
        } catch (IOException | KafkaException | BufferUnderflowException e) {
            throw invalid(codec, e);
        } finally {
            // A failed attempt counts towards the request's limit too, or a request could cause unlimited work.
            earlierBytes += plain == null ? target.capacity() : plain.remaining();
        }
    }

    private void checkRequestHasRoom() {
        if (earlierBytes >= maxBytes) {
            throw new ApiErrorException(
                    ApiErrorException.RETRY_LATER,
                    "the request already holds " + maxBytes + " bytes once it is decompressed");
        }
    }

    private InputStream open(RecordBatch batch, ByteBuffer payload) {
        return Compression.of(codec(batch)).build().wrapForInput(payload, batch.magic(), buffers);
    }

    private static ApiErrorException invalid(CompressionType codec, Exception cause) {
        return new ApiErrorException(
                Errors.INVALID_RECORD, "the records are not valid " + codec + ": " + Throwables.rootMessage(cause));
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
