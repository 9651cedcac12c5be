package dev.sluice.server.kafka.produce;

import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.Records;

/** The checks that record batches and legacy message sets share. */
final class RecordChecks {
    private RecordChecks() {}

    /** Refuses the batch with {@code INVALID_RECORD} unless the condition holds. */
    static void require(boolean condition, String reason) {
        if (!condition) {
            throw new ApiErrorException(Errors.INVALID_RECORD, reason);
        }
    }

    /**
     * Returns the batches or legacy messages in {@code records}. Their lengths are checked first, because kafka-clients
     * ignores a truncated entry, and overflows on one that declares 2 GB.
     */
    static Iterable<? extends RecordBatch> entries(MemoryRecords records) {
        ByteBuffer bytes = records.buffer();
        long end = 0;
        while (end + Records.LOG_OVERHEAD <= bytes.limit()) {
            end += Records.LOG_OVERHEAD + Integer.toUnsignedLong(bytes.getInt((int) end + Records.SIZE_OFFSET));
        }
        if (end != bytes.limit()) {
            throw new ApiErrorException(Errors.CORRUPT_MESSAGE, "the records are cut short");
        }
        return records.batches();
    }
}
