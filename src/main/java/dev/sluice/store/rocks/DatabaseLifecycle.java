package dev.sluice.store.rocks;

import dev.sluice.runtime.MemoryBudget;
import dev.sluice.store.disk.StoreException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.Snapshot;

/**
 * Opens and closes a {@link Database}, and guards the calls into it: a call while it is closed throws instead of
 * crashing. After a failed write, or a read that finds damage, it has a {@link #failure} and refuses writes until it is
 * reopened. Thread-safe.
 */
public final class DatabaseLifecycle {
    private final Path directory;
    private volatile long quotaBytes;
    private final MemoryBudget memory;
    private final CompactionOptions compactionOptions = new CompactionOptions();
    private final ReentrantReadWriteLock lock = new ReentrantReadWriteLock();
    private final Map<AutoCloseable, Snapshot> snapshots = new ConcurrentHashMap<>();
    private final AtomicReference<@Nullable StoreException> failure = new AtomicReference<>();
    private volatile Runnable onFailure = () -> {};
    private volatile @Nullable RocksInstance instance;

    /** An operation that needs exclusive access to the database. */
    public interface Step<T> {
        T run() throws IOException;
    }

    DatabaseLifecycle(Path directory, long quotaBytes, MemoryBudget memory) {
        this.memory = memory;
        this.directory = directory;
        this.quotaBytes = quotaBytes;
    }

    public void open(RocksOptions.Mode mode) {
        instance = RocksInstance.open(directory, quotaBytes, memory, mode);
        compactionOptions.setCancelled(false);
        if (mode != RocksOptions.Mode.READ_ONLY) {
            failure.set(null);
        }
    }

    /**
     * Runs a step that must close the database, and may reopen it. Other threads' calls wait for the step instead of
     * failing.
     */
    public <T> T exclusively(Step<T> step) throws IOException {
        stopBackgroundWork();
        lock.writeLock().lock();
        try {
            return step.run();
        } finally {
            lock.writeLock().unlock();
        }
    }

    /** Sizes the files and buffers that are made from now on for another quota. */
    public void resize(long newQuotaBytes) {
        if (newQuotaBytes == quotaBytes) {
            return;
        }
        withDatabase("resize", rocks -> {
            RocksInstance current = Objects.requireNonNull(instance);
            // In any other mode, the database is reopened before long.
            if (current.mode() == RocksOptions.Mode.NORMAL) {
                current.resize(newQuotaBytes);
            }
            quotaBytes = newQuotaBytes;
        });
    }

    public boolean isIn(RocksOptions.Mode mode) {
        RocksInstance current = instance;
        return current != null && current.mode() == mode;
    }

    /** Returns whether any thread is inside RocksDB at this moment. */
    public boolean isInUse() {
        return lock.getReadLockCount() > 0 || lock.isWriteLocked();
    }

    public boolean isWritable() {
        return instance != null && !isIn(RocksOptions.Mode.READ_ONLY);
    }

    public @Nullable StoreException failure() {
        return failure.get();
    }

    public void onFailure(Runnable action) {
        onFailure = action;
    }

    /**
     * Refuses all writes until the database is reopened. Damage overrides any other cause, because it needs a repair.
     */
    public void fail(StoreException cause) {
        if (failure.getAndUpdate(earlier -> earlier != null && earlier.isDamage() ? earlier : cause) == null) {
            onFailure.run();
        }
    }

    long quotaBytes() {
        return quotaBytes;
    }

    MemoryBudget memory() {
        return memory;
    }

    CompactionOptions compactionOptions() {
        return compactionOptions;
    }

    /** Cancels a running manual compaction, and any later one until the database is reopened. */
    public void cancelCompaction() {
        compactionOptions.setCancelled(true);
    }

    /** Ends the calls that wait for a flush or a compaction. On a full disk they could hold the lock for ever. */
    private void stopBackgroundWork() {
        cancelCompaction();
        ifOpen(rocks -> rocks.cancelAllBackgroundWork(false));
    }

    void ifOpen(Consumer<RocksDB> call) {
        lock.readLock().lock();
        try {
            RocksInstance current = instance;
            if (current != null) {
                call.accept(current.rocks());
            }
        } finally {
            lock.readLock().unlock();
        }
    }

    /** Closes the database. It may be opened again. */
    void close() {
        stopBackgroundWork();
        lock.writeLock().lock();
        try {
            RocksInstance closing = instance;
            if (closing != null) {
                instance = null;
                snapshots.values().forEach(closing.rocks()::releaseSnapshot);
                snapshots.clear();
                closing.close();
            }
        } finally {
            lock.writeLock().unlock();
        }
    }

    /** Returns the open snapshots by their owners. Closing the database releases them. */
    Map<AutoCloseable, Snapshot> snapshots() {
        return snapshots;
    }

    /** May only be called inside {@link #withDatabase}. */
    RocksInstance instance() {
        return Objects.requireNonNull(instance);
    }

    void write(RocksCall call) {
        StoreException earlier = failure.get();
        if (earlier != null) {
            throw earlier;
        }
        try {
            withDatabase("write", rocks -> WriteStalls.retry(rocks, call));
        } catch (StoreException e) {
            fail(e);
            throw e;
        }
    }

    void withDatabase(String verb, RocksCall call) {
        lock.readLock().lock();
        try {
            RocksInstance current = instance;
            if (current == null) {
                throw new StoreException(failure.get() == null ? "the store is closed" : "the store is being repaired");
            }
            call.run(current.rocks());
        } catch (RocksDBException e) {
            StoreException error = RocksErrors.translate(verb, e);
            if (error.isDamage() && isWritable()) {
                fail(error);
            }
            throw error;
        } finally {
            lock.readLock().unlock();
        }
    }
}
