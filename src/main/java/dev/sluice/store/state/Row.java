package dev.sluice.store.state;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.MessageView;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.store.log.Batch;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;

/**
 * The latest message of a key, in the encoding in which it is stored. If that message deleted the key, the row is a
 * tombstone. A row shares no array with rows of other messages, so {@link #heapBytes} is all the memory that it keeps in use.
 */
public final class Row {
    /** The memory that a row takes besides its bytes, including its entry in a map. */
    public static final int OVERHEAD_BYTES = 160;

    private static final int TOMBSTONE = 1;
    private static final int LEFT_OVER = 2;
    /** A tombstone that is never stored, and outranks no later message. */
    private static final int EXPIRED = 3;

    private static final int KIND_MASK = 3;

    /** The time of the write follows the first byte. Rows of format 1 lack it. */
    private static final int HAS_WRITE_TIME = 4;

    /** Marks a message that waits for its schema. It is never among a table's rows. */
    private static final int WAITING = 8;

    /** The message is from an imported batch. */
    private static final int IMPORTED = 16;

    /** The message was imported again after a repair had lost it. The row has the position that it had before. */
    private static final int RESTORED = 32;

    /** The {@link Batch.Import#follows} of the message comes after the time of the write. */
    private static final int HAS_FOLLOWS = 64;

    // Which parts of the original message follow a decoded one.
    private static final int ORIGINAL_KEY = 1;
    private static final int ORIGINAL_VALUE = 2;

    private static final int MAX_HEADER_BYTES = 48;
    private static final byte[] NO_BUFFER = {};

    /** The {@link #writtenAt} of a row that was stored without that time. */
    public static final long UNKNOWN_TIME = -1;

    private final byte[] key;
    final byte[] encoded;

    /**
     * A summary of the row's indexed values that queries cache here while the row is unsaved. A lost update is
     * harmless.
     */
    public volatile long indexedValueHashes;

    Row(byte[] key, byte[] encoded) {
        this.key = key;
        this.encoded = encoded;
    }

    /**
     * The message must have a key.
     *
     * @param writtenAt see {@link #writtenAt}
     */
    public static Row of(StoredMessage message, boolean isTombstone, long writtenAt) {
        return of(message, isTombstone, writtenAt, NO_BUFFER);
    }

    /** Encodes in the given buffer if that is large enough, which makes less garbage. */
    public static Row of(StoredMessage message, boolean isTombstone, long writtenAt, byte[] buffer) {
        byte[] key = Objects.requireNonNull(message.getKeyBytes());
        int bytes = Math.toIntExact(MessageCodec.variableBytes(message)) + 256;
        ByteWriter out = new ByteWriter(bytes <= buffer.length ? buffer : new byte[bytes]);
        MessageCodec.writeStored(message, writePrefix(isTombstone, writtenAt, out));
        return new Row(key, out.toArray());
    }

    private static ByteWriter writePrefix(boolean isTombstone, long writtenAt, ByteWriter out) {
        int kind = isTombstone ? TOMBSTONE : 0;
        return writtenAt == UNKNOWN_TIME
                ? out.varint(kind)
                : out.varint(kind | HAS_WRITE_TIME).varint(writtenAt);
    }

    /** Copies the view's current message, which has this key and is at this position of the batch. */
    public static Row of(byte[] key, Batch batch, long position, MessageView message, boolean isTombstone) {
        ByteWriter header = writePrefix(isTombstone, batch.appendedAt(), new ByteWriter(MAX_HEADER_BYTES));
        MessageCodec.writeStoredHeader(batch.runId(), position, batch.acceptedAt(), header);
        byte[] encoded = Arrays.copyOf(header.array(), header.size() + message.length());
        System.arraycopy(message.array(), message.offset(), encoded, header.size(), message.length());
        return new Row(key, encoded);
    }

    /** Returns the same row for another table, which has its own {@link #indexedValueHashes}. */
    public Row forAnotherTable() {
        return new Row(key, encoded);
    }

    /** Returns the row's own array, which must not be modified. */
    public byte[] key() {
        return key;
    }

    public boolean isTombstone() {
        return kind() == TOMBSTONE || kind() == EXPIRED;
    }

    /** Returns whether this is the tombstone with which {@code row-ttl} removes a row. */
    public boolean isExpired() {
        return kind() == EXPIRED;
    }

    /** Returns the store's running time at which the row was written, or {@link #UNKNOWN_TIME}. */
    public long writtenAt() {
        return (encoded[0] & HAS_WRITE_TIME) == 0
                ? UNKNOWN_TIME
                : new ByteReader(encoded, 1, encoded.length - 1).varint();
    }

    private int kind() {
        return encoded[0] & KIND_MASK;
    }

    private Row withKind(int kind) {
        byte[] copy = encoded.clone();
        copy[0] = (byte) ((copy[0] & ~KIND_MASK) | kind);
        return new Row(key, copy);
    }

    /** Returns whether a mirror has kept this row although its topic no longer has the key. */
    public boolean isLeftOver() {
        return kind() == LEFT_OVER;
    }

    public Row asLeftOver() {
        return withKind(LEFT_OVER);
    }

    /** Returns the tombstone that removes this row without a trace. */
    public Row expired() {
        return deleted().withKind(EXPIRED);
    }

    /** Returns a tombstone with this row's key and metadata. That of a left-over row must not outrank any new row. */
    public Row deleted() {
        StoredMessage old = message();
        RawMessageBuilder delete = new RawMessageBuilder(old).replaceValue(null);
        if (isLeftOver()) {
            delete.eventTime(0);
        }
        return of(delete.buildStored(old.getRunId(), old.getPosition(), old.getPublishTime()), true, writtenAt());
    }

    /** Decodes the message, without copying its value. */
    public StoredMessage message() {
        int start = messageStart(encoded);
        return MessageCodec.readStored(new ByteReader(encoded, start, encoded.length - start));
    }

    /** Moves the view to the row's message, which creates no object. */
    public void open(MessageView view) {
        open(encoded, view);
    }

    static void open(byte[] encoded, MessageView view) {
        int positionAt = messageStart(encoded) + Long.BYTES;
        view.reset(encoded, skipVarint(encoded, skipVarint(encoded, positionAt)));
        view.next();
    }

    /** Returns where the message begins, with its run id, in an encoded row. */
    static int messageStart(byte[] encoded) {
        int start = writeTimeEnd(encoded);
        return (encoded[0] & HAS_FOLLOWS) == 0 ? start : skipVarint(encoded, start);
    }

    private static int writeTimeEnd(byte[] encoded) {
        return (encoded[0] & HAS_WRITE_TIME) == 0 ? 1 : skipVarint(encoded, 1);
    }

    static int skipVarint(byte[] encoded, int start) {
        int at = start;
        while (encoded[at] < 0) {
            at++;
        }
        return at + 1;
    }

    /** Returns whether this is no row yet, but a message that waits for its schema. */
    public boolean isWaiting() {
        return (encoded[0] & WAITING) != 0;
    }

    /** Returns this message as a waiting one, under its plain key if that could be decoded, and else under its own. */
    public Row asWaiting(byte[] knownKey) {
        byte[] copy = encoded.clone();
        copy[0] = (byte) ((copy[0] & ~KIND_MASK) | WAITING);
        return new Row(knownKey, copy);
    }

    public boolean isImported() {
        return (encoded[0] & IMPORTED) != 0;
    }

    private boolean isRestored() {
        return (encoded[0] & RESTORED) != 0;
    }

    private long follows() {
        int start = writeTimeEnd(encoded);
        return (encoded[0] & HAS_FOLLOWS) == 0 ? 0 : new ByteReader(encoded, start, encoded.length - start).varint();
    }

    /** Returns this row, marked as imported, with its batch's {@link Batch.Import#follows}. */
    public Row asImported(boolean isRestored, long follows) {
        int start = messageStart(encoded);
        ByteWriter out = new ByteWriter(encoded.length + Long.BYTES).raw(encoded, 0, writeTimeEnd(encoded));
        if (follows > 0) {
            out.varint(follows);
        }
        byte[] copy = out.raw(encoded, start, encoded.length - start).toArray();
        copy[0] = (byte) (copy[0] | IMPORTED | (isRestored ? RESTORED : 0) | (follows > 0 ? HAS_FOLLOWS : 0));
        return new Row(key, copy);
    }

    /** Returns this row, marked as imported if the row that it was made from is. */
    public Row importedLike(Row source) {
        return source.isImported() ? asImported(source.isRestored(), source.follows()) : this;
    }

    /**
     * Returns whether this is an imported message that must not replace a row or a delete which was there before it. A
     * restored message is judged as it would have been in its old place.
     */
    public boolean isImportOlderThan(Row earlier) {
        boolean cameFirst =
                isRestored() && message().getPosition() <= earlier.message().getPosition();
        return cameFirst ? !earlier.losesByEventTimeTo(this) : losesByEventTimeTo(earlier);
    }

    /** The messages of one source, and those of one exported store, keep their order whatever their times. */
    private boolean losesByEventTimeTo(Row earlier) {
        if (!isImported() || follows() == Batch.Import.FOLLOWS_ALL) {
            return false;
        }
        StoredMessage imported = message();
        StoredMessage other = earlier.message();
        return imported.getEventTime() < other.getEventTime()
                && !LatestEventTime.sourceOf(imported).equals(LatestEventTime.sourceOf(other))
                && !(earlier.isImported() && other.getEventTime() <= follows());
    }

    /**
     * Returns whether {@link #isImportOlderThan} may hold for one of some messages, of which only these bounds are known.
     *
     * @param end the position after the last of them
     */
    public boolean mayBeImportOlderThan(long end, LatestEventTime latest) {
        StoredMessage imported = message();
        return (isRestored() && imported.getPosition() < end)
                || (follows() != Batch.Import.FOLLOWS_ALL && imported.getEventTime() < latest.ofOtherSources(imported));
    }

    public boolean hasSameBytes(Row other) {
        return Arrays.equals(encoded, other.encoded);
    }

    /** Returns a row for a decoded message, which also keeps the key and the value that it was decoded from. */
    public static Row ofDecoded(StoredMessage decoded, boolean isTombstone, StoredMessage original, long writtenAt) {
        if (isTombstone) {
            return of(decoded, true, writtenAt);
        }
        byte[] key = Objects.requireNonNull(decoded.getKeyBytes());
        byte[] originalKey = Objects.requireNonNull(original.getKeyBytes());
        ByteBuffer originalValue = MessageCodec.valueView(original);
        boolean sameKey = Arrays.equals(key, originalKey);
        boolean sameValue = MessageCodec.valueView(decoded).equals(originalValue);
        long bytes = MessageCodec.variableBytes(decoded) + originalKey.length + (sameValue ? 0 : original.size());
        ByteWriter out = new ByteWriter(Math.toIntExact(bytes) + 256);
        MessageCodec.writeStored(decoded, writePrefix(false, writtenAt, out));
        out.varint((sameKey ? 0 : ORIGINAL_KEY) | (sameValue ? 0 : ORIGINAL_VALUE));
        if (!sameKey) {
            out.sized(originalKey);
        }
        if (!sameValue) {
            out.sized(originalValue);
        }
        return new Row(key, out.toArray());
    }

    /** Returns the message with the key and the value that it had before it was decoded. */
    public StoredMessage original() {
        int start = messageStart(encoded);
        ByteReader in = new ByteReader(encoded, start, encoded.length - start);
        StoredMessage message = MessageCodec.readStored(in);
        int parts = in.hasMore() ? in.count() : 0;
        RawMessageBuilder original = new RawMessageBuilder(message);
        if ((parts & ORIGINAL_KEY) != 0) {
            original.rawKey(in.sized());
        }
        if ((parts & ORIGINAL_VALUE) != 0) {
            original.rawValue(in.view());
        }
        return original.buildStored(message.getRunId(), message.getPosition(), message.getPublishTime());
    }

    public long heapBytes() {
        return (long) OVERHEAD_BYTES + key.length + encoded.length;
    }
}
