package dev.sluice.server.kafka.produce;

import static dev.sluice.server.kafka.produce.RecordChecks.require;

import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.AbstractLegacyRecordBatch;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.LegacyRecord;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.Records;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Parses the message sets of magic 0 and 1. A compressed message is a wrapper, whose value is a set of uncompressed
 * messages.
 */
record LegacyRecordParser(RecordConverter converter, Decompressor decompressor) {
    void read(MemoryRecords set) {
        forEach(set, message -> {
            ByteBuffer value = field(message.outerRecord()::value);
            if (Decompressor.codec(message) == CompressionType.NONE) {
                add(message, value);
                return;
            }
            if (value == null || Decompressor.codec(message) == CompressionType.ZSTD) {
                throw new ApiErrorException(Errors.INVALID_RECORD, "a compressed message has no value, or is in zstd");
            }
            forEach(MemoryRecords.readableRecords(decompressor.decompress(message, value)), inner -> {
                require(
                        Decompressor.codec(inner) == CompressionType.NONE && inner.magic() == message.magic(),
                        "a compressed message holds one that is compressed again, or of another format");
                add(inner, field(inner.outerRecord()::value));
            });
        });
    }

    private void add(AbstractLegacyRecordBatch message, @Nullable ByteBuffer value) {
        ByteBuffer key = field(message::key);
        converter.begin(message.timestamp(), key == null ? null : Utils.toArray(key), value);
        converter.end();
    }

    private static void forEach(MemoryRecords set, Consumer<AbstractLegacyRecordBatch> action) {
        for (RecordBatch entry : RecordChecks.entries(set)) {
            require(entry instanceof AbstractLegacyRecordBatch, "a message set holds a record batch");
            entry.ensureValid();
            require(
                    entry.sizeInBytes() >= Records.LOG_OVERHEAD + LegacyRecord.recordSize(entry.magic(), 0, 0),
                    "a message is cut short");
            action.accept((AbstractLegacyRecordBatch) entry);
        }
    }

    /** kafka-clients does not check a field's length, and throws one of several exceptions if the length is wrong. */
    private static @Nullable ByteBuffer field(Supplier<@Nullable ByteBuffer> field) {
        try {
            return field.get();
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ApiErrorException(Errors.INVALID_RECORD, "a message is not as long as its key and value say");
        }
    }
}
