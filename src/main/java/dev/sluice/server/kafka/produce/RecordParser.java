package dev.sluice.server.kafka.produce;

import static dev.sluice.server.kafka.produce.RecordChecks.require;

import dev.sluice.kafka.RecordCursor;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.Errors;

/** Checks the records of a batch as a broker would, and passes them to a converter. */
final class RecordParser {
    private final int count;
    private final long baseTimestamp;
    private final RecordConverter converter;
    private int index;

    RecordParser(int count, long baseTimestamp, RecordConverter converter) {
        this.count = count;
        this.baseTimestamp = baseTimestamp;
        this.converter = converter;
    }

    /** Reads the next of the batch's records, which must be whole. */
    void read(ByteBuffer records) {
        ByteReader in =
                new ByteReader(records.array(), records.arrayOffset() + records.position(), records.remaining());
        RecordCursor record = new RecordCursor(in, /* strictNames= */ true);
        for (; in.hasMore(); index++) {
            require(index < count, "the batch has more records than it says");
            try {
                readRecord(record);
            } catch (InvalidMessageException e) {
                // With the bad record's index, the client can send the batch's other records again.
                throw count == 1
                        ? e
                        : new ApiErrorException(Errors.INVALID_RECORD, String.valueOf(e.getMessage()), index);
            }
        }
    }

    void finish() {
        require(index == count, "the batch has fewer records than it says");
    }

    private void readRecord(RecordCursor record) {
        record.next();
        require(record.offsetDelta() == index, "the offsets of the records do not count up from 0");
        converter.begin(baseTimestamp + record.timestampDelta(), record.key(), record.value());
        while (record.nextHeader()) {
            converter.header(record.headerName(), record.headerValue());
        }
        converter.end();
    }
}
