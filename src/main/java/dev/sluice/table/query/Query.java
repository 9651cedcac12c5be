package dev.sluice.table.query;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * Which rows of a table are wanted, and in which order.
 *
 * <p>A row's <i>sort key</i> is its key, preceded by its encoded value of the sort field if there is one. Results are
 * in the byte order of their sort keys, or in the reverse. A row's <i>position</i> is the same with the value truncated
 * as in an index.
 *
 * @param order the field to sort by, or null to sort by key
 * @param after the key or, with an order, the {@linkplain Cursors cursor} after which the results start, or null
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
public record Query(
        KeyRange keys, Filter filter, @Nullable FieldPath order, boolean descending, byte @Nullable [] after) {
    public Query(KeyRange keys, Filter filter, @Nullable FieldPath order, boolean descending, byte @Nullable [] after) {
        if (descending && order == null) {
            throw new InvalidMessageException("descending", "needs order, with an indexed field");
        }
        if (order != null && after != null && !Cursors.isValid(after)) {
            throw badCursor();
        }
        this.keys = keys;
        this.filter = filter;
        this.order = order;
        this.descending = descending;
        this.after = after;
    }

    /** Creates a query for rows in key order. */
    public Query(KeyRange keys, Filter filter) {
        this(keys, filter, null, false, null);
    }

    /** Returns the text with which a client asks for the rows after this position. */
    public static String toCursor(byte[] position) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(position);
    }

    public static byte[] parseCursor(String cursor) {
        try {
            return Base64.getUrlDecoder().decode(cursor);
        } catch (IllegalArgumentException e) {
            throw badCursor();
        }
    }

    private static InvalidMessageException badCursor() {
        return new InvalidMessageException("cursor", "is not the cursor of a row from a query with this order");
    }

    /** Returns the keys that the results can have. */
    public KeyRange unreadKeys() {
        return order == null && after != null ? keys.after(after) : keys;
    }

    public Comparator<byte[]> positionOrder() {
        return descending ? (a, b) -> Arrays.compareUnsigned(b, a) : Arrays::compareUnsigned;
    }

    public byte[] keyAt(byte[] position) {
        return order == null ? position : keyOfEntry(position);
    }

    /** Returns the row's key in an index entry, or in a position that has a value. */
    public static byte[] keyOfEntry(byte[] entry) {
        return Arrays.copyOfRange(entry, ValueEncoding.lengthIn(entry, ValueEncoding.MAX_INDEXED_BYTES), entry.length);
    }

    /** Returns the position of a row that matches the filter. */
    public byte[] positionOf(Row row) {
        return valueAndKey(row, ValueEncoding.MAX_INDEXED_BYTES);
    }

    /** Returns the sort key of a row that matches the filter. */
    public byte[] sortKeyOf(Row row) {
        return valueAndKey(row, Integer.MAX_VALUE);
    }

    /** An array sorts by whichever of its elements comes first in the query's direction. */
    private byte[] valueAndKey(Row row, int maxValueBytes) {
        if (order == null) {
            return row.key();
        }
        FieldReader reader = new FieldReader();
        reader.open(row);
        byte[] first = null;
        if ((!filter.isEmpty() || reader.isJson()) && reader.seek(order)) {
            for (byte[] value = reader.nextEncoded(maxValueBytes);
                    value != null;
                    value = reader.nextEncoded(maxValueBytes)) {
                first = first == null || positionOrder().compare(value, first) < 0 ? value : first;
            }
        }
        byte[] value = first == null ? new byte[] {ValueEncoding.MISSING} : first;
        return new ByteWriter(value.length + row.key().length)
                .raw(value)
                .raw(row.key())
                .array();
    }
}
