package dev.sluice.table.scan;

import dev.sluice.config.TableSettings;
import dev.sluice.store.state.Row;
import dev.sluice.table.index.Index;
import dev.sluice.table.query.Condition;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.FieldReader;
import dev.sluice.table.query.Filter;
import dev.sluice.table.rows.Generation;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds the unsaved rows that match a filter, since they are in no index yet. For a condition of equality it does not
 * parse every row for every query: each row caches a small Bloom filter of its indexed values.
 */
final class UnsavedMatches {
    /**
     * The bits above these tell for which indexes, by their place in the table's list, the filter has been computed.
     */
    private static final int FILTER_BITS = Long.SIZE - TableSettings.MAX_INDEXES;

    private final FieldReader reader = new FieldReader();
    private final FieldPath field;
    private final long computedBit;
    private final long[] wanted;

    private UnsavedMatches(Condition equality, int indexPlace) {
        this.field = equality.field();
        this.computedBit = 1L << (FILTER_BITS + indexPlace);
        this.wanted = equality.ranges().stream()
                .mapToLong(range -> bitsOf(range.inIndex().from()))
                .toArray();
    }

    /** @param equality one of the filter's conditions, on the field of the index, or null */
    static void forEach(
            Generation rows, Filter filter, Index index, @Nullable Condition equality, Consumer<Row> visitor) {
        int place = rows.indexes().all().indexOf(index);
        UnsavedMatches candidates = equality == null || place < 0 ? null : new UnsavedMatches(equality, place);
        rows.forEachUnsaved(row -> {
            if ((candidates == null || candidates.mayBeEqual(row)) && filter.matches(row)) {
                visitor.accept(row);
            }
        });
    }

    private boolean mayBeEqual(Row row) {
        long present = row.indexedValueHashes;
        if ((present & computedBit) == 0) {
            present |= computedBit | bitsOf(row);
            row.indexedValueHashes = present;
        }
        for (long bits : wanted) {
            if ((present & bits) == bits) {
                return true;
            }
        }
        return false;
    }

    private long bitsOf(Row row) {
        long bits = 0;
        reader.open(row);
        if (reader.seek(field)) {
            for (byte[] value = reader.nextIndexed(); value != null; value = reader.nextIndexed()) {
                bits |= bitsOf(value);
            }
        }
        return bits;
    }

    private static long bitsOf(byte[] value) {
        long hash = Arrays.hashCode(value) * 0x9E3779B97F4A7C15L;
        return (1L << ((hash >>> 48) % FILTER_BITS)) | (1L << (((hash >>> 32) & 0xFFFF) % FILTER_BITS));
    }
}
