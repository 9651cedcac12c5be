package dev.sluice.table.rows;

import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowBatch;
import dev.sluice.store.state.RowKey;
import dev.sluice.store.state.RowStore;
import dev.sluice.table.index.IndexSet;
import dev.sluice.table.index.IndexWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * One save of a table's unsaved rows, with their index entries. It is one commit, unless there are too many entries.
 * Then the table's progress goes into the last commit. After a crash the table applies some messages again, with the
 * same result.
 */
final class RowSave {
    /** The rows of one generation that are to be saved. */
    record Part(Generation generation, Map<RowKey, Row> frozen, boolean keepsTombstones) {}

    private final Store store;
    private final RowSaver saver;
    private final String topic;
    private final List<Part> parts;
    private RowBatch batch = new RowBatch();

    RowSave(Store store, RowSaver saver, String topic, List<Part> parts) {
        this.store = store;
        this.saver = saver;
        this.topic = topic;
        this.parts = parts;
    }

    /** Runs on the saving thread, once the table's previous save has ended. */
    <T> CompletableFuture<T> run(Function<Commit, T> writeProgress) {
        parts.forEach(this::add);
        return submit(commit -> {
            commit.afterSync(() -> parts.forEach(part -> part.generation.releaseUpTo(part.frozen)));
            return writeProgress.apply(commit);
        });
    }

    private void add(Part part) {
        int generation = part.generation.number();
        RowStore stored = store.rows();
        IndexSet indexes = part.generation.indexes();
        IndexWriter entries = indexes.all().isEmpty() ? null : new IndexWriter(generation, indexes.all());
        for (Row row : part.generation.sortedRowsUpTo(part.frozen)) {
            if (batch.entryBytes() >= RowSaver.MAX_ENTRY_BYTES) {
                indexes.writeRecord(batch);
                submit(commit -> true).join();
            }
            boolean isStored = Generation.isStored(row, part.keepsTombstones);
            if (entries != null) {
                entries.replace(row.key(), stored.getUnlikely(generation, row.key()), isStored ? row : null, batch);
            }
            if (isStored) {
                batch.putRow(generation, row);
            } else {
                batch.deleteRow(generation, row.key());
            }
        }
        indexes.writeRecord(batch);
    }

    /**
     * A row was given room for its overhead in memory too, which covers a few entries. More than that need room of
     * their own.
     */
    private <T> CompletableFuture<T> submit(Function<Commit, T> rest) {
        RowBatch full = batch;
        batch = new RowBatch();
        long uncoveredBytes = full.indexGrowthBytes() - (long) Row.OVERHEAD_BYTES * full.rowCount();
        return saver.submit(full, commit -> {
            if (uncoveredBytes > 0) {
                store.admitTableRows(
                        commit, topic, parts.get(parts.size() - 1).generation.number(), uncoveredBytes);
            }
            return rest.apply(commit);
        });
    }
}
