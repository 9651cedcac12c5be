package dev.sluice.table.index;

import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowBatch;
import dev.sluice.table.query.FieldReader;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Adds to a batch the changes of index entries that follow from changes of rows. Not thread-safe. */
public final class IndexWriter {
    private final int generation;
    private final List<Index> indexes;
    private final FieldReader oldReader = new FieldReader();
    private final FieldReader newReader = new FieldReader();

    public IndexWriter(int generation, List<Index> indexes) {
        this.generation = generation;
        this.indexes = indexes;
    }

    /**
     * Adds the writes that turn one row's entries into another's.
     *
     * @param before the row that is on disk, if any
     * @param after the row that will be on disk, if any
     */
    public void replace(byte[] key, @Nullable Row before, @Nullable Row after, RowBatch batch) {
        FieldReader oldJson = open(oldReader, before);
        FieldReader newJson = open(newReader, after);
        for (Index index : indexes) {
            List<byte[]> oldValues = before == null ? List.of() : index.values(before, oldJson);
            List<byte[]> newValues = after == null ? List.of() : index.values(after, newJson);
            for (byte[] value : oldValues) {
                if (lacks(newValues, value)) {
                    batch.deleteEntry(generation, index.id(), value, key);
                }
            }
            for (byte[] value : newValues) {
                if (lacks(oldValues, value)) {
                    batch.putEntry(generation, index.id(), value, key);
                }
            }
        }
    }

    private static @Nullable FieldReader open(FieldReader reader, @Nullable Row row) {
        if (row == null) {
            return null;
        }
        reader.open(row);
        return reader.isJson() ? reader : null;
    }

    private static boolean lacks(List<byte[]> sorted, byte[] value) {
        return sorted.isEmpty() || Collections.binarySearch(sorted, value, Arrays::compareUnsigned) < 0;
    }
}
