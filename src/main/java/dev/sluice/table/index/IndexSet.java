package dev.sluice.table.index;

import dev.sluice.config.TableSettings;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.Store;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.RowBatch;
import dev.sluice.store.state.RowScan;
import dev.sluice.table.query.FieldPath;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The indexes of one generation, and the record in which they are stored. Thread-safe. */
public final class IndexSet {
    private final int generation;
    private final long repairStamp;
    private final List<Index> indexes;
    private final boolean needsRecord;

    private IndexSet(int generation, long repairStamp, List<Index> indexes, boolean needsRecord) {
        this.generation = generation;
        this.repairStamp = repairStamp;
        this.indexes = indexes;
        this.needsRecord = needsRecord;
    }

    /**
     * Returns the indexes that the settings ask for. Those that the store has are kept, unless it was repaired since.
     */
    public static IndexSet open(Store store, int generation, TableSettings settings) {
        byte[] record = store.rows().indexes().record(generation);
        List<Index> stored = List.of();
        boolean isTrusted = false;
        if (record != null) {
            ByteReader in = new ByteReader(record);
            isTrusted = in.fixed(Long.BYTES) == store.repairStamp();
            stored = in.list(() -> Index.read(in));
        }
        return of(
                store,
                generation,
                settings,
                isTrusted ? stored : List.of(),
                record != null,
                hasRows(store, generation, settings));
    }

    /** Returns new indexes, which are built from the rows. It does not read the store. */
    public static IndexSet create(Store store, int generation, TableSettings settings, boolean hasRows) {
        return of(store, generation, settings, List.of(), hasRows, hasRows);
    }

    private static boolean hasRows(Store store, int generation, TableSettings settings) {
        if (settings.indexes().isEmpty() && settings.rowTtlMillis() == 0) {
            return true;
        }
        try (RowScan rows = store.rows().scan(generation, KeyRange.ALL, null)) {
            return rows.peek() != null;
        }
    }

    private static IndexSet of(
            Store store,
            int generation,
            TableSettings settings,
            List<Index> reusable,
            boolean mayHaveRecord,
            boolean hasRows) {
        List<@Nullable FieldPath> fields = new ArrayList<>();
        settings.indexes().forEach(pointer -> fields.add(FieldPath.parse("indexes", pointer)));
        if (settings.rowTtlMillis() > 0) {
            fields.add(null);
        }
        List<Index> indexes = new ArrayList<>();
        for (FieldPath field : fields) {
            Index stored = find(reusable, field);
            indexes.add(
                    stored != null
                            ? stored
                            : Index.create(field, store.clock().now().elapsed(), hasRows));
        }
        return new IndexSet(generation, store.repairStamp(), List.copyOf(indexes), mayHaveRecord || !indexes.isEmpty());
    }

    /** Returns whether the generation has indexes, or may have the remains of some. */
    public boolean isStored() {
        return needsRecord;
    }

    public List<Index> all() {
        return indexes;
    }

    /** Returns the index of a field or, for null, the index by time of writing. */
    public @Nullable Index find(@Nullable FieldPath field) {
        return find(indexes, field);
    }

    private static @Nullable Index find(List<Index> indexes, @Nullable FieldPath field) {
        for (Index index : indexes) {
            if (Objects.equals(index.field(), field)) {
                return index;
            }
        }
        return null;
    }

    /** Returns an index that lacks entries, or null if all are built. */
    public @Nullable Index unbuilt() {
        return indexes.stream()
                .filter(index -> index.state() == Index.State.BUILDING)
                .findFirst()
                .orElse(null);
    }

    /** Returns the state of each index of a field, by the field's pointer. */
    public Map<String, String> states() {
        Map<String, String> states = new LinkedHashMap<>();
        indexes.stream()
                .filter(index -> index.field() != null)
                .forEach(index -> states.put(
                        String.valueOf(index.field()), index.state().name().toLowerCase(Locale.ROOT)));
        return states;
    }

    /**
     * Adds the record to a batch. Every batch of rows has it, so that it never names an index that has missed a row.
     */
    public void writeRecord(RowBatch batch) {
        writeRecord(batch, Index::unbuiltFrom);
    }

    /** Adds the record, with how far each index is built once the batch is on disk. */
    public void writeRecord(RowBatch batch, Function<Index, byte @Nullable []> unbuiltFrom) {
        if (needsRecord) {
            ByteWriter out = new ByteWriter().fixed(repairStamp, Long.BYTES);
            out.list(indexes, index -> index.writeTo(out, unbuiltFrom.apply(index)));
            batch.putIndexRecord(generation, out.toArray());
        }
    }
}
