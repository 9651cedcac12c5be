package dev.sluice.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.ByteReader;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Parses the uncompressed records of a batch, one at a time. The parser of kafka-clients is not used, because it
 * allocates for whatever sizes a record declares, and creates several objects for each record. All methods throw an
 * {@link InvalidMessageException} if a record is malformed.
 */
public final class RecordCursor {
    private static final int NULL_LENGTH = -1;

    private final ByteReader in;
    private final boolean strictNames;

    private long end;
    private long timestampDelta;
    private int offsetDelta;
    private byte @Nullable [] key;
    private @Nullable ByteBuffer value;
    private int headersLeft;
    private String headerName = "";
    private byte @Nullable [] headerValue;

    /** @param strictNames whether to refuse a header's name that is not UTF-8, instead of replacing its bad bytes */
    public RecordCursor(ByteReader in, boolean strictNames) {
        this.in = in;
        this.strictNames = strictNames;
    }

    /** Reads the next record up to its headers. */
    public void next() {
        next(signedInt());
    }

    /** Reads the next record up to its headers, for a caller that has already consumed the record's length. */
    public void next(int length) {
        end = (long) in.position() + length;
        in.fixed(1); // The attributes, which Kafka does not use yet.
        timestampDelta = signedLong();
        offsetDelta = signedInt();
        key = bytes();
        int valueLength = signedInt();
        value = valueLength == NULL_LENGTH ? null : in.view(valueLength);
        headersLeft = signedInt();
        require(headersLeft >= 0, "a record has a negative number of headers");
    }

    /** Reads the record's next header. Must be called until it returns false, which also checks the record's length. */
    public boolean nextHeader() {
        if (headersLeft == 0) {
            require(in.position() == end, "a record is not as long as it says");
            return false;
        }
        headersLeft--;
        headerName = strictNames ? in.text(signedInt()) : new String(in.bytes(signedInt()), UTF_8);
        headerValue = bytes();
        return true;
    }

    public long timestampDelta() {
        return timestampDelta;
    }

    public int offsetDelta() {
        return offsetDelta;
    }

    public byte @Nullable [] key() {
        return key;
    }

    /** Returns a view of the input, not a copy. */
    public @Nullable ByteBuffer value() {
        return value;
    }

    public String headerName() {
        return headerName;
    }

    public byte @Nullable [] headerValue() {
        return headerValue;
    }

    private byte @Nullable [] bytes() {
        int length = signedInt();
        return length == NULL_LENGTH ? null : in.bytes(length);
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

    private static void require(boolean condition, String reason) {
        if (!condition) {
            throw new InvalidMessageException(null, reason);
        }
    }
}
