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
    private final ByteReader in;
    private final RecordCursor record;
    private final long baseTimestamp;
    private final RecordConverter converter;

    RecordParser(ByteBuffer records, long baseTimestamp, RecordConverter converter) {
        this.in = new ByteReader(records.array(), records.arrayOffset() + records.position(), records.remaining());
        this.record = new RecordCursor(in, /* strictNames= */ true);
        this.baseTimestamp = baseTimestamp;
        this.converter = converter;
    }

    void read(int count) {
        for (int i = 0; i < count; i++) {
            try {
                readRecord(i);
            } catch (InvalidMessageException e) {
                // With the bad record's index, the client can send the batch's other records again.
                throw count == 1 ? e : new ApiErrorException(Errors.INVALID_RECORD, String.valueOf(e.getMessage()), i);
            }
        }
        require(!in.hasMore(), "the batch has more records than it says");
    }

    private void readRecord(int index) {
        record.next();
        require(record.offsetDelta() == index, "the offsets of the records do not count up from 0");
        converter.begin(baseTimestamp + record.timestampDelta(), record.key(), record.value());
        while (record.nextHeader()) {
            converter.header(record.headerName(), record.headerValue());
        }
        converter.end();
    }
}
