package dev.sluice.table.index;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.state.Row;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.FieldReader;
import dev.sluice.table.query.ValueEncoding;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** One index of one generation. Only the saving thread and the writer thread change it. Any thread may read it. */
public final class Index {
    /** A longer array is listed only by its least and greatest element, and as a candidate for every condition. */
    private static final int MAX_ENTRIES_PER_ROW = 1_000;

    private static final int MAX_ENTRY_BYTES_PER_ROW = 256 << 10;

    /** Each entry repeats its row's key, so keys of any length could take any amount of memory. */
    private static final int MAX_KEY_BYTES = 64 << 10;

    private static final int HAS_ARRAYS = 1;
    private static final int HAS_LONG_KEYS = 2;
    private static final int BUILDING = 4;

    /** Whether queries can use an index. */
    public enum State {
        READY,
        BUILDING,
        /** The table has had a row whose key is too long for an index. */
        UNUSABLE
    }

    private final int id;
    private final @Nullable FieldPath field;
    private final long createdAt;

    /** The rows from this key on may lack their entries. Null once the index is built. */
    private volatile byte @Nullable [] unbuiltFrom;

    // Both are set before the first such row leaves memory, and are never cleared.
    private volatile boolean hasArrays;
    private volatile boolean hasLongKeys;

    private Index(int id, @Nullable FieldPath field, long createdAt) {
        this.id = id;
        this.field = field;
        this.createdAt = createdAt;
    }

    /**
     * The id is random, so that the index inherits no entries from an earlier one, even if a repair lost that one's
     * record.
     */
    static Index create(@Nullable FieldPath field, long now, boolean hasRows) {
        Index index = new Index(ThreadLocalRandom.current().nextInt(1, Integer.MAX_VALUE), field, now);
        index.unbuiltFrom = hasRows ? new byte[0] : null;
        return index;
    }

    public int id() {
        return id;
    }

    /** Returns the indexed field, or null for the index by time of writing, which {@code row-ttl} uses. */
    public @Nullable FieldPath field() {
        return field;
    }

    public State state() {
        return hasLongKeys ? State.UNUSABLE : unbuiltFrom != null ? State.BUILDING : State.READY;
    }

    /** Returns whether a saved row may have more than one entry. */
    public boolean hasArrays() {
        return hasArrays;
    }

    public byte @Nullable [] unbuiltFrom() {
        return unbuiltFrom;
    }

    /** Records the progress of the build, once that is on disk. */
    public void builtUpTo(byte @Nullable [] key) {
        unbuiltFrom = key;
    }

    /** Returns what the entries of rows that were written at this time begin with, in the index by time of writing. */
    public static byte[] timeValue(long writtenAt) {
        return new ByteWriter(Long.BYTES).fixed(writtenAt, Long.BYTES).array();
    }

    /**
     * A row that was stored without its time counts as written when this index was created, and so never expires early.
     */
    public long writtenAt(Row row) {
        long writtenAt = row.writtenAt();
        return writtenAt == Row.UNKNOWN_TIME ? createdAt : writtenAt;
    }

    /**
     * Returns the values of a stored row's entries, distinct and in order.
     *
     * @param json a reader that is open on the row, or null if the row is not JSON
     */
    List<byte[]> values(Row row, @Nullable FieldReader json) {
        if (field == null) {
            return List.of(timeValue(writtenAt(row)));
        }
        if (row.isTombstone()) {
            return List.of();
        }
        if (row.key().length > MAX_KEY_BYTES) {
            hasLongKeys = true;
            return List.of();
        }
        byte[] first = json != null && json.seek(field) ? json.nextIndexed() : null;
        if (json == null || first == null) {
            return List.of(new byte[] {ValueEncoding.MISSING});
        }
        byte[] second = json.nextIndexed();
        return second == null ? List.of(first) : elements(first, second, json, row.key().length);
    }

    private List<byte[]> elements(byte[] first, byte[] second, FieldReader rest, int keyBytes) {
        hasArrays = true;
        NavigableSet<byte[]> values = new TreeSet<>(Arrays::compareUnsigned);
        values.add(first);
        long bytes = (long) first.length + keyBytes;
        boolean isTooLong = false;
        for (byte[] value = second; value != null; value = rest.nextIndexed()) {
            bytes += values.add(value) ? value.length + keyBytes : 0;
            isTooLong |= values.size() > MAX_ENTRIES_PER_ROW || bytes > MAX_ENTRY_BYTES_PER_ROW;
            if (isTooLong) {
                values.subSet(values.first(), false, values.last(), false).clear();
            }
        }
        if (isTooLong) {
            values.add(new byte[] {ValueEncoding.UNLISTED});
        }
        return List.copyOf(values);
    }

    void writeTo(ByteWriter out, byte @Nullable [] unbuilt) {
        out.varint(id).text(field == null ? "" : field.toString()).varint(createdAt);
        out.varint((hasArrays ? HAS_ARRAYS : 0) | (hasLongKeys ? HAS_LONG_KEYS : 0) | (unbuilt != null ? BUILDING : 0));
        if (unbuilt != null) {
            out.sized(unbuilt);
        }
    }

    static Index read(ByteReader in) {
        int id = in.count();
        String pointer = in.text();
        Index index = new Index(id, pointer.isEmpty() ? null : FieldPath.parse("indexes", pointer), in.varint());
        long flags = in.varint();
        index.hasArrays = (flags & HAS_ARRAYS) != 0;
        index.hasLongKeys = (flags & HAS_LONG_KEYS) != 0;
        index.unbuiltFrom = (flags & BUILDING) != 0 ? in.sized() : null;
        return index;
    }
}
