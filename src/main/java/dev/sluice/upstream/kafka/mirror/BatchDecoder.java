package dev.sluice.upstream.kafka.mirror;

import dev.sluice.config.Settings;
import dev.sluice.kafka.RecordCursor;
import dev.sluice.kafka.SnappyBlocks;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.upstream.UpstreamMessageBuilder;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.AbstractLegacyRecordBatch;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.LegacyRecord;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.utils.BufferSupplier;
import org.apache.kafka.common.utils.ByteUtils;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Decodes one batch into messages, and decompresses only as far as it has decoded. Memory is allocated for the bytes
 * that a record really has, and never for the size that it declares.
 */
abstract class BatchDecoder implements AutoCloseable {
    /** Four times the largest message that Sluice itself forwards. */
    static final int MAX_RECORD_BYTES = 4 * Settings.MESSAGE_BYTES_CEILING;

    final int partition;
    final RecordBatch batch;
    final DataInputStream in;

    private BatchDecoder(int partition, RecordBatch batch, DataInputStream in) {
        this.partition = partition;
        this.batch = batch;
        this.in = in;
    }

    /** @param bytes the whole batch, including its header */
    static BatchDecoder of(int partition, RecordBatch batch, ByteBuffer bytes, BufferSupplier buffers)
            throws IOException {
        if (batch instanceof DefaultRecordBatch current) {
            return new Records(
                    partition,
                    current,
                    decompress(batch, bytes.position(DefaultRecordBatch.RECORD_BATCH_OVERHEAD), buffers));
        }
        if (!batch.isCompressed()) {
            return new LegacyMessages(partition, batch, decompress(batch, bytes, buffers), 0);
        }
        ByteBuffer inner = Objects.requireNonNull(
                ((AbstractLegacyRecordBatch) batch).value(), "a compressed message has no value");
        long baseOffset = 0;
        // With magic 1 the inner offsets are relative, and the wrapper has the last one's real offset, or else 0.
        if (batch.magic() == RecordBatch.MAGIC_VALUE_V1 && batch.lastOffset() != 0) {
            try (LegacyMessages scan = new LegacyMessages(partition, batch, decompress(batch, inner, buffers), 0)) {
                baseOffset = batch.lastOffset() - scan.lastOffset();
            }
        }
        return new LegacyMessages(partition, batch, decompress(batch, inner, buffers), baseOffset);
    }

    /** Returns the next message, whose position is its offset, or null at the end of the batch. */
    abstract @Nullable StoredMessage next() throws IOException;

    private static DataInputStream decompress(RecordBatch batch, ByteBuffer payload, BufferSupplier buffers)
            throws IOException {
        CompressionType codec = batch.compressionType();
        if (codec == CompressionType.SNAPPY) {
            checkSize(SnappyBlocks.declaredBytes(payload));
        }
        return new DataInputStream(Compression.of(codec).build().wrapForInput(payload.slice(), batch.magic(), buffers));
    }

    private static void checkSize(long bytes) throws IOException {
        if (bytes < 0 || bytes > MAX_RECORD_BYTES) {
            throw new IOException("it declares " + bytes + " bytes, and the limit is " + MAX_RECORD_BYTES);
        }
    }

    final byte[] read(int length) throws IOException {
        checkSize(length);
        byte[] bytes = in.readNBytes(length);
        if (bytes.length < length) {
            throw new EOFException("it is cut short");
        }
        return bytes;
    }

    final StoredMessage build(UpstreamMessageBuilder message, long offset, long createTime) {
        long timestamp = batch.timestampType() == TimestampType.LOG_APPEND_TIME ? batch.maxTimestamp() : createTime;
        return message.build(0, offset, timestamp, timestamp);
    }

    @Override
    public final void close() {
        Utils.closeQuietly(in, "decompressor");
    }

    /** A record batch, of magic 2. */
    private static final class Records extends BatchDecoder {
        private final long baseTimestamp;
        private int recordsLeft;

        Records(int partition, DefaultRecordBatch batch, DataInputStream in) {
            super(partition, batch, in);
            baseTimestamp = batch.baseTimestamp();
            recordsLeft = batch.countOrNull();
        }

        @Override
        @Nullable
        StoredMessage next() throws IOException {
            if (recordsLeft == 0) {
                return null;
            }
            recordsLeft--;
            byte[] bytes = read(ByteUtils.readVarint(in));
            RecordCursor record = new RecordCursor(new ByteReader(bytes), /* strictNames= */ false);
            record.next(bytes.length);
            UpstreamMessageBuilder message =
                    new UpstreamMessageBuilder(partition, record.key(), Utils.toNullableArray(record.value()));
            while (record.nextHeader()) {
                message.header(record.headerName(), record.headerValue());
            }
            return build(message, batch.baseOffset() + record.offsetDelta(), baseTimestamp + record.timestampDelta());
        }
    }

    /** A message of magic 0 or 1, or the set of such messages that a compressed one contains. */
    private static final class LegacyMessages extends BatchDecoder {
        private final long baseOffset;

        LegacyMessages(int partition, RecordBatch batch, DataInputStream in, long baseOffset) {
            super(partition, batch, in);
            this.baseOffset = baseOffset;
        }

        @Override
        @Nullable
        StoredMessage next() throws IOException {
            byte[] offset = in.readNBytes(Long.BYTES);
            if (offset.length == 0) {
                return null;
            }
            LegacyRecord record = new LegacyRecord(ByteBuffer.wrap(read(in.readInt())));
            record.ensureValid();
            if (record.compressionType() != CompressionType.NONE) {
                throw new IOException("a compressed message holds one that is compressed again");
            }
            UpstreamMessageBuilder message = new UpstreamMessageBuilder(
                    partition, Utils.toNullableArray(record.key()), Utils.toNullableArray(record.value()));
            return build(message, baseOffset + ByteBuffer.wrap(offset).getLong(), record.timestamp());
        }

        /** Reads to the end, and returns the last message's offset. */
        long lastOffset() throws IOException {
            long offset = 0;
            for (StoredMessage message = next(); message != null; message = next()) {
                offset = message.getPosition();
            }
            return offset;
        }
    }
}
