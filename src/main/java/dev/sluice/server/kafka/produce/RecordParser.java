package dev.sluice.server.kafka.produce;

import static dev.sluice.server.kafka.produce.RecordChecks.require;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Parses the records of a batch. The parser of kafka-clients is not used, because it allocates for as many headers as a
 * record declares, and creates several objects for each record.
 */
final class RecordParser {
    private static final int NULL_LENGTH = -1;

    private final ByteReader in;
    private final long baseTimestamp;
    private final RecordConverter converter;

    RecordParser(ByteBuffer records, long baseTimestamp, RecordConverter converter) {
        this.in = new ByteReader(records.array(), records.arrayOffset() + records.position(), records.remaining());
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
        int length = signedInt();
        int start = in.position();
        in.fixed(1); // The attributes, which Kafka does not use yet.
        long timestamp = baseTimestamp + signedLong();
        require(signedInt() == index, "the offsets of the records do not count up from 0");
        converter.begin(timestamp, bytes(), view());
        int headers = signedInt();
        require(headers >= 0, "a record has a negative number of headers");
        for (int i = 0; i < headers; i++) {
            converter.header(in.text(signedInt()), bytes());
        }
        require(in.position() - start == length, "a record is not as long as it says");
        converter.end();
    }

    private byte @Nullable [] bytes() {
        int length = signedInt();
        return length == NULL_LENGTH ? null : in.bytes(length);
    }

    private @Nullable ByteBuffer view() {
        int length = signedInt();
        return length == NULL_LENGTH ? null : in.view(length);
    }

    private int signedInt() {
        long number = signedLong();
        require(number == (int) number, "a record has a length that is out of range");
        return (int) number;
    }

    /** Kafka's varints are in zigzag form: the lowest bit is the sign. */
    private long signedLong() {
        long zigzag = in.varint();
        return (zigzag >>> 1) ^ -(zigzag & 1);
    }
}
