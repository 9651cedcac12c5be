package dev.sluice.table;

import dev.sluice.store.log.Commit;
import dev.sluice.store.state.RowStore;
import dev.sluice.store.state.RowStore.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One set of rows: those on disk, under those that are not yet saved. Its table's monitor guards it. */
final class Generation {
    final int number;
    private final RowStore rows;

    /** Where event time decides, a delete must be remembered, or late data would bring its key back. */
    private final boolean keepsTombstones;

    private Map<RowKey, Row> unsaved = new HashMap<>();

    /** Those that a commit is writing. If it fails they stay, for the next. */
    private Map<RowKey, Row> saving = new HashMap<>();

    Generation(RowStore rows, int number, boolean keepsTombstones) {
        this.rows = rows;
        this.number = number;
        this.keepsTombstones = keepsTombstones;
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
        return row != null ? row : saving.get(key);
    }

    /** Needs no lock. */
    @Nullable
    Row onDisk(RowKey key) {
        return rows.get(number, key.bytes);
    }

    RowIterator iterator(KeyRange range) {
        List<Map.Entry<RowKey, Row>> newer = new ArrayList<>();
        for (Map<RowKey, Row> layer : List.of(saving, unsaved)) {
            layer.forEach((key, row) -> {
                if (range.contains(key.bytes)) {
                    newer.add(Map.entry(key, row));
                }
            });
        }
        return new RowIterator(newer, rows.scan(number, range.from, range.to));
    }

    /** Sets aside what is unsaved, and gives the step that writes it. That step is the writer's, and needs no lock. */
    Consumer<Commit> beginSave() {
        if (saving.isEmpty()) {
            saving = unsaved;
        } else {
            saving.putAll(unsaved);
        }
        unsaved = new HashMap<>();
        Map<RowKey, Row> changes = saving;
        return commit -> changes.forEach((key, row) -> {
            if (row.isTombstone() && !keepsTombstones) {
                rows.delete(commit, number, key.bytes);
            } else {
                rows.put(commit, number, key.bytes, row);
            }
        });
    }

    void saved() {
        saving = new HashMap<>();
    }
}
