package dev.sluice.table;

import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jboss.logging.Logger;

/** Runs the local tables' thread, which applies new messages to them and decides when their rows are saved. */
final class LocalTables implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(LocalTables.class);
    private static final long MAX_UNSAVED_BYTES = 6 << 20;

    /** Messages cannot be trimmed until their rows are saved, so even a few rows are saved after this time. */
    private static final long SAVE_DELAY_MILLIS = 2_000;

    private final Store store;
    private final long maxUnsavedBytes;
    private final TableExecutor executor = new TableExecutor("sluice-tables");
    private final Set<LocalTableUpdater> updaters = ConcurrentHashMap.newKeySet();

    /** The updaters that have a step queued in the executor. */
    private final Set<LocalTableUpdater> scheduled = ConcurrentHashMap.newKeySet();

    private final AtomicLong unsavedBytes = new AtomicLong();
    private final AtomicBoolean saveScheduled = new AtomicBoolean();
    private volatile CompletableFuture<?> lastSave = CompletableFuture.completedFuture(true);

    LocalTables(Store store) {
        this.store = store;
        // A save is not subject to the quota, so it must fit into the quota's reserve.
        this.maxUnsavedBytes = Math.min(MAX_UNSAVED_BYTES, store.quota().maxBytes() / 16);
    }

    /**
     * Starts updating a table. A table that was in use before, or has little to read, is up to date when this returns.
     * Any other table goes on loading in the background.
     */
    LocalTableUpdater follow(TableState state) {
        LocalTableUpdater updater = new LocalTableUpdater(store, state, unsavedBytes, updaters::remove);
        updaters.add(updater);
        updater.onAppend(() -> schedule(updater));
        try {
            while (!updater.applyStep() && state.saved().built()) {
                // On a full disk the saves fail, and the table must open all the same.
                if (lastSave.handle((saved, error) -> error == null).join()) {
                    saveIfFull();
                }
            }
        } catch (StoreException | CompletionException damage) {
            LOG.debug("A table goes on loading after the store has been repaired", damage);
        } catch (RuntimeException e) {
            updater.stop();
            throw e;
        }
        schedule(updater);
        return updater;
    }

    private void schedule(LocalTableUpdater updater) {
        if (scheduled.add(updater)) {
            executor.execute(() -> step(updater));
        }
    }

    /** Applies one step. A table with more to apply queues again, so that the tables take turns. */
    private void step(LocalTableUpdater updater) {
        scheduled.remove(updater);
        if (updater.isStopped()) {
            return;
        }
        try {
            saveIfFull();
            if (!updater.applyStep()) {
                schedule(updater);
            }
            updater.releaseAcks();
            if (updater.hasUnsavedRows()) {
                scheduleSave();
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.debug("A table could not be updated, and is tried again after the next save", e);
            updater.releaseAllAcks();
            scheduleSave();
        }
    }

    /**
     * Starts a save if the unsaved rows have reached their limit. It first waits for the previous save, which bounds
     * the rows in memory to twice that limit.
     *
     * @throws CompletionException if the previous save has failed
     */
    private void saveIfFull() {
        if (unsavedBytes.get() >= maxUnsavedBytes) {
            lastSave.join();
            var unused = save();
        }
    }

    private void scheduleSave() {
        if (!saveScheduled.getAndSet(true)) {
            executor.schedule(SAVE_DELAY_MILLIS, () -> {
                saveScheduled.set(false);
                try {
                    save().join();
                    updaters.stream().filter(LocalTableUpdater::isBehind).forEach(this::schedule);
                } catch (RuntimeException | OutOfMemoryError e) {
                    LOG.debug("The tables could not be saved", e);
                    scheduleSave();
                }
            });
        }
    }

    /** Applies all acknowledged messages, and saves the rows. */
    CompletableFuture<?> catchUpAndSave() {
        updaters.forEach(LocalTableUpdater::beforeRead);
        return save();
    }

    private CompletableFuture<?> save() {
        unsavedBytes.set(0);
        CompletableFuture<?> all = CompletableFuture.allOf(updaters.stream()
                .filter(LocalTableUpdater::hasUnsavedRows)
                .map(LocalTableUpdater::save)
                .toArray(CompletableFuture<?>[]::new));
        lastSave = all;
        return all;
    }

    @Override
    public void close() {
        executor.close();
    }
}
