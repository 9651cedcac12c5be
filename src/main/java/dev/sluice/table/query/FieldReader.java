package dev.sluice.table.query;

import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowValue;
import org.jspecify.annotations.Nullable;

/**
 * Reads the values of a row's fields. An array has its elements as values, and any other field has one value. One
 * instance serves any number of rows, and creates no object for a row. Not thread-safe.
 */
public final class FieldReader {
    private static final byte[] EMPTY = {};

    private final RowValue rowValue = new RowValue();
    private final ValueEncoding value = new ValueEncoding();
    private byte[] json = EMPTY;
    private int start;
    private int end;
    private int next;
    private boolean inArray;

    /**
     * Moves to a row. Its text is checked only as far as it is read, so ask {@link #isJson} before trusting a value.
     */
    public void open(Row row) {
        open(rowValue.of(row));
    }

    void open(RowValue row) {
        json = row.array();
        start = row.start();
        end = row.end();
    }

    /** Lets go of the row, which may be large, while this reader may be idle for long. */
    void close() {
        json = EMPTY;
        rowValue.clear();
    }

    public boolean isJson() {
        return JsonScanner.isValid(json, start, end);
    }

    /** Moves before the field's first value, and returns whether the row has the field. */
    public boolean seek(FieldPath field) {
        int at = field.find(json, start, end);
        inArray = at != JsonScanner.NONE && json[at] == '[';
        next = inArray ? JsonScanner.findElement(json, at, end, 0) : at;
        return at != JsonScanner.NONE;
    }

    /** Returns the field's next value as an index keeps it, or null after the last. */
    public byte @Nullable [] nextIndexed() {
        return nextEncoded(ValueEncoding.MAX_INDEXED_BYTES);
    }

    byte @Nullable [] nextEncoded(int maxBytes) {
        return advance(maxBytes) ? value.toArray() : null;
    }

    /** Encodes the field's next value into {@link #value}, and returns whether there was one. */
    boolean advance(int maxBytes) {
        int valueEnd = next == JsonScanner.NONE ? JsonScanner.NONE : JsonScanner.skipValue(json, next, end);
        if (valueEnd == JsonScanner.NONE) {
            return false;
        }
        value.encode(json, next, valueEnd, maxBytes);
        next = inArray ? JsonScanner.afterItem(json, valueEnd, end) : JsonScanner.NONE;
        return true;
    }

    ValueEncoding value() {
        return value;
    }
}
