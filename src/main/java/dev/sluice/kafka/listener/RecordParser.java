package dev.sluice.kafka.listener;

import dev.sluice.message.ByteReader;
import dev.sluice.message.InvalidMessageException;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Reads the records of a batch. kafka-clients' own reader makes objects for as many headers as a record claims to have,
 * and several for each record.
 */
final class RecordParser {
    private static final int NULL = -1;

    private final ByteReader in;
    private final long baseTimestamp;
    private final RecordMessages into;

    RecordParser(ByteBuffer records, long baseTimestamp, RecordMessages into) {
        this.in = new ByteReader(records.array(), records.arrayOffset() + records.position(), records.remaining());
        this.baseTimestamp = baseTimestamp;
        this.into = into;
    }

    void read(int count) {
        for (int i = 0; i < count; i++) {
            try {
                readRecord(i);
            } catch (InvalidMessageException e) {
                // Naming it lets the client tell the others of its batch apart, and send them again.
                throw count == 1 ? e : new Rejection(Errors.INVALID_RECORD, String.valueOf(e.getMessage()), i);
            }
        }
        BatchReader.require(!in.hasMore(), "the batch has more records than it says");
    }

    private void readRecord(int index) {
        int length = signedInt();
        int start = in.position();
        in.fixed(1); // The attributes, which have no use yet.
        long timestamp = baseTimestamp + signed();
        BatchReader.require(signedInt() == index, "the offsets of the records do not count up from 0");
        into.begin(timestamp, bytes(), view());
        int headers = signedInt();
        BatchReader.require(headers >= 0, "a record has a negative number of headers");
        for (int i = 0; i < headers; i++) {
            into.header(in.text(signedInt()), bytes());
        }
        BatchReader.require(in.position() - start == length, "a record is not as long as it says");
        into.end();
    }

    private byte @Nullable [] bytes() {
        int length = signedInt();
        return length == NULL ? null : in.bytes(length);
    }

    private @Nullable ByteBuffer view() {
        int length = signedInt();
        return length == NULL ? null : in.view(length);
    }

    private int signedInt() {
        long number = signed();
        BatchReader.require(number == (int) number, "a record has a length that is out of range");
        return (int) number;
    }

    /** Kafka's varints are in zigzag form: the lowest bit is the sign. */
    private long signed() {
        long zigzag = in.varint();
        return (zigzag >>> 1) ^ -(zigzag & 1);
    }
}
