package dev.sluice.store.state;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.MessageView;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.store.log.Batch;
import java.util.Arrays;
import java.util.Objects;

/**
 * The latest message of a key, in the encoding in which it is stored. If that message deleted the key, the row is a
 * tombstone. A row shares no array with other rows, so {@link #heapBytes} is all the memory that it keeps in use.
 */
public final class Row {
    /** The memory that a row takes besides its bytes, including its entry in a map. */
    public static final int OVERHEAD_BYTES = 160;

    private static final int TOMBSTONE = 1;
    private static final int LEFT_OVER = 2;
    private static final int MAX_HEADER_BYTES = 32;

    private final byte[] key;
    final byte[] encoded;

    Row(byte[] key, byte[] encoded) {
        this.key = key;
        this.encoded = encoded;
    }

    /** The message must have a key. */
    public static Row of(StoredMessage message, boolean isTombstone) {
        byte[] key = Objects.requireNonNull(message.getKeyBytes());
        ByteWriter out = new ByteWriter(Math.toIntExact(MessageCodec.variableBytes(message)) + 256)
                .varint(isTombstone ? TOMBSTONE : 0);
        MessageCodec.writeStored(message, out);
        return new Row(key, out.toArray());
    }

    /** Copies the view's current message, which has this key and is at this position of the batch. */
    public static Row of(byte[] key, Batch batch, long position, MessageView message, boolean isTombstone) {
        ByteWriter header = new ByteWriter(MAX_HEADER_BYTES).varint(isTombstone ? TOMBSTONE : 0);
        MessageCodec.writeStoredHeader(batch.runId(), position, batch.acceptedAt(), header);
        byte[] encoded = Arrays.copyOf(header.array(), header.size() + message.length());
        System.arraycopy(message.array(), message.offset(), encoded, header.size(), message.length());
        return new Row(key, encoded);
    }

    /** Returns the row's own array, which must not be modified. */
    public byte[] key() {
        return key;
    }

    public boolean isTombstone() {
        return encoded[0] == TOMBSTONE;
    }

    /** Returns whether a mirror has kept this row although its topic no longer has the key. */
    public boolean isLeftOver() {
        return encoded[0] == LEFT_OVER;
    }

    public Row asLeftOver() {
        byte[] copy = encoded.clone();
        copy[0] = LEFT_OVER;
        return new Row(key, copy);
    }

    /** Returns a tombstone with this row's key and metadata. That of a left-over row must not outrank any new row. */
    public Row deleted() {
        StoredMessage old = message();
        RawMessageBuilder delete = new RawMessageBuilder(old).replaceValue(null);
        if (isLeftOver()) {
            delete.eventTime(0);
        }
        return of(delete.buildStored(old.getRunId(), old.getPosition(), old.getPublishTime()), true);
    }

    /** Decodes the message, without copying its value. */
    public StoredMessage message() {
        return MessageCodec.readStored(new ByteReader(encoded, 1, encoded.length - 1));
    }

    public long heapBytes() {
        return (long) OVERHEAD_BYTES + key.length + encoded.length;
    }
}
