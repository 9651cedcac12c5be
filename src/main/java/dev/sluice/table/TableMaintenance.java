package dev.sluice.table;

import dev.sluice.runtime.SupervisedExecutor;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.state.IndexStore;
import dev.sluice.table.rows.Generation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Runs the tables' background work on one thread, in steps: it builds new indexes, deletes the entries of old ones, and
 * removes expired rows. A table with nothing to do costs nothing.
 */
final class TableMaintenance implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(TableMaintenance.class);
    private static final long RETRY_MILLIS = 2_000;
    private static final long DONE = -1;

    private final Store store;
    private final SupervisedExecutor executor = new SupervisedExecutor("sluice-table-maintenance");
    private final TaskHealth health = Supervisor.global().nonVital("Building indexes and removing expired rows");

    /** The current work for each table. Work that is no longer in here ends at its next step. */
    private final Map<TableState, Work> current = new ConcurrentHashMap<>();

    TableMaintenance(Store store) {
        this.store = store;
    }

    /** Starts or restarts the work for a table, which ends by itself when the table is closed. Never blocks. */
    void start(TableState table) {
        if (table.rows().generations().stream().anyMatch(rows -> rows.indexes().isStored())) {
            Work work = new Work(table);
            current.put(table, work);
            executor.execute(work::run);
        }
    }

    /** Does all work that is due, and waits for it. */
    void runNow() {
        executor.call(() -> current.values().forEach(work -> {
            while (!work.table.isClosed() && work.step() == 0) {}
        }));
    }

    private final class Work {
        private final TableState table;
        private final @Nullable RowExpiry expiry;
        private boolean hasDeletedOldIndexes;
        private boolean isBuilding;

        Work(TableState table) {
            this.table = table;
            this.expiry = table.settings().rowTtlMillis() > 0 ? new RowExpiry(store, table) : null;
        }

        void run() {
            long pauseMillis = RETRY_MILLIS;
            try {
                pauseMillis = table.isClosed() || !equals(current.get(table)) ? DONE : step();
                health.succeeded();
            } catch (RuntimeException | OutOfMemoryError e) {
                if (!table.isClosed() && !(e.getCause() instanceof StoreFullException)) {
                    StoreException.reportUnlessOwn(health, e);
                }
            }
            if (pauseMillis == DONE) {
                current.remove(table, this);
            } else {
                executor.schedule(pauseMillis, this::run);
            }
        }

        /** Deleting comes first, because a build may need the room. */
        private long step() {
            if (!hasDeletedOldIndexes) {
                table.rows().generations().forEach(this::deleteOldIndexes);
                hasDeletedOldIndexes = true;
            }
            long pauseMillis = expiry == null ? DONE : expiry.step();
            CompletableFuture<?> build = table.buildIndexStep();
            if (isBuilding != (build != null)) {
                isBuilding = build != null;
                LOG.infof(
                        isBuilding ? "Table %s is building its indexes" : "Table %s has built its indexes",
                        table.settings().name());
            }
            if (build != null) {
                build.join();
                return 0;
            }
            return pauseMillis;
        }

        private void deleteOldIndexes(Generation rows) {
            IndexStore indexes = store.rows().indexes();
            List<Integer> old = new ArrayList<>(indexes.storedIndexes(rows.number()));
            rows.indexes().all().forEach(index -> old.remove(Integer.valueOf(index.id())));
            if (!old.isEmpty()) {
                // The record on disk must stop naming them first. A table that was closed saves nothing, and its
                // successor
                // may be using them.
                table.save().join();
                if (!table.isClosed()) {
                    old.forEach(id -> indexes.delete(rows.number(), id));
                }
            }
        }
    }

    @Override
    public void close() {
        executor.close();
        health.close();
    }
}
