package dev.sluice.table;

import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.store.state.KeyRange;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One table, for reading. A row is the latest message with its key. Thread-safe. */
public final class Table {
    private final TableState state;
    private final TableUpdater updater;

    Table(TableState state, TableUpdater updater) {
        this.state = state;
        this.updater = updater;
    }

    public TableSettings settings() {
        return state.settings();
    }

    public Freshness freshness() {
        return state.freshness();
    }

    public TableStatus status() {
        return state.status();
    }

    /** Returns the version that includes all changes so far. */
    public TableVersion version() {
        return state.version();
    }

    public @Nullable StoredMessage get(byte[] key) {
        updater.beforeRead();
        return state.get(new RowKey(key));
    }

    /**
     * Visits the rows in key order, until the visitor returns false.
     *
     * @return the rest of the range, or null if the scan reached its end
     */
    public @Nullable KeyRange scan(KeyRange range, Predicate<StoredMessage> visitor) {
        updater.beforeRead();
        try (RowIterator rows = state.iterator(range)) {
            for (StoredMessage row = rows.next(); row != null; row = rows.next()) {
                if (!visitor.test(row)) {
                    return range.after(RowKey.of(row).bytes);
                }
            }
        }
        return null;
    }

    /** Opens a watch: a snapshot of at most {@code maxRows} rows, and then every change in the range. */
    public Watch watch(KeyRange range, long maxRows) {
        updater.beforeRead();
        return state.watch(range, maxRows);
    }

    /** Completes once the table reflects everything that its topic contains now. */
    public CompletableFuture<?> refresh() {
        return updater.refresh();
    }

    TableState state() {
        return state;
    }

    TableUpdater updater() {
        return updater;
    }

    /** Ends the updates and the watches. The future completes when the final save has succeeded or failed. */
    CompletableFuture<?> close(String reason) {
        updater.stop();
        return state.close(reason).exceptionally(error -> null);
    }
}
