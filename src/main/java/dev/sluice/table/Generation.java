package dev.sluice.table;

import dev.sluice.store.log.Commit;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.store.state.RowStore;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One complete set of a table's rows: those on disk, overlaid by the unsaved ones. Guarded by the table's lock. */
final class Generation {
    final int number;
    private final RowStore rows;

    private Map<RowKey, Row> unsaved = new HashMap<>();

    /**
     * The rows that a commit is writing, or has failed to write. The map is never modified, so that the writer thread
     * can read it and remove it without the table's lock.
     */
    private final AtomicReference<Map<RowKey, Row>> saving = new AtomicReference<>(Map.of());

    Generation(RowStore rows, int number) {
        this.rows = rows;
        this.number = number;
    }

    void put(RowKey key, Row row) {
        unsaved.put(key, row);
    }

    @Nullable
    Row get(RowKey key) {
        Row row = inMemory(key);
        return row != null ? row : onDisk(key);
    }

    @Nullable
    Row inMemory(RowKey key) {
        Row row = unsaved.get(key);
        return row != null ? row : saving().get(key);
    }

    /** Needs no lock. */
    @Nullable
    Row onDisk(RowKey key) {
        return rows.get(number, key.bytes);
    }

    RowIterator iterator(KeyRange range) {
        List<Row> newer = new ArrayList<>();
        for (Map<RowKey, Row> layer : List.of(unsaved, saving())) {
            for (Row row : layer.values()) {
                if (range.contains(row.key())) {
                    newer.add(row);
                }
            }
        }
        return new RowIterator(newer, rows.scan(number, range));
    }

    /** Returns the memory of the rows that are not on disk. */
    long heapBytes() {
        return Stream.of(unsaved, saving())
                .flatMap(layer -> layer.values().stream())
                .mapToLong(Row::heapBytes)
                .sum();
    }

    /** Returns whether the unsaved rows delete at least as many bytes from the disk as they add. */
    boolean savingFreesRoom(boolean keepsTombstones) {
        long addedBytes = 0;
        for (Row row : unsaved.values()) {
            if (row.isTombstone() && !keepsTombstones) {
                Row deleted = rows.get(number, row.key());
                addedBytes -= deleted == null ? 0 : deleted.heapBytes();
            } else {
                addedBytes += row.heapBytes();
            }
        }
        return addedBytes <= 0;
    }

    /** Freezes the rows that are not on disk, and returns the change that writes them. That change needs no lock. */
    Consumer<Commit> beginSave(boolean keepsTombstones) {
        Map<RowKey, Row> changes = unsaved;
        saving().forEach(changes::putIfAbsent);
        saving.set(changes);
        unsaved = new HashMap<>();
        return commit -> {
            changes.forEach((key, row) -> {
                if (row.isTombstone() && !keepsTombstones) {
                    rows.delete(commit, number, key.bytes);
                } else {
                    rows.put(commit, number, row);
                }
            });
            commit.afterSync(() -> saving.compareAndSet(changes, Map.of()));
        };
    }

    private Map<RowKey, Row> saving() {
        return Objects.requireNonNull(saving.get());
    }
}
