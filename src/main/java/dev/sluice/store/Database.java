package dev.sluice.store;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BiPredicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.FlushOptions;
import org.rocksdb.MutableColumnFamilyOptions;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;
import org.rocksdb.Snapshot;
import org.rocksdb.WriteBatchWithIndex;
import org.rocksdb.WriteOptions;

/**
 * RocksDB behind a few calls. Any thread may use it. It can be closed and opened again, and a call in between fails
 * instead of crashing. After a failed write, or once damage is met, it has trouble, and writes nothing until then.
 */
final class Database implements View, AutoCloseable {
    private final Path folder;
    private final long quotaBytes;

    private final WriteOptions synced = new WriteOptions().setSync(true).setDisableWAL(false);
    private final ReadOptions checked = new ReadOptions().setVerifyChecksums(true);
    private final CompactRangeOptions compaction = new CompactRangeOptions().setExclusiveManualCompaction(false);
    private final ReadWriteLock inUse = new ReentrantReadWriteLock();
    private final Map<Frozen, Snapshot> snapshots = new ConcurrentHashMap<>();
    private final AtomicReference<@Nullable StoreException> trouble = new AtomicReference<>();
    private volatile Runnable onTrouble = () -> {};
    private volatile @Nullable Engine engine;

    /** A step that needs the database to itself. */
    interface Step<T> {
        T run() throws IOException;
    }

    /** It starts out closed. The native libraries must be loaded. */
    Database(Path folder, long quotaBytes) {
        this.folder = folder;
        this.quotaBytes = quotaBytes;
    }

    void open(Tuning.Mode mode) {
        engine = Engine.open(folder, quotaBytes, mode);
        compaction.setCanceled(false);
        if (mode != Tuning.Mode.READ_ONLY) {
            trouble.set(null);
        }
    }

    /** Other threads' calls wait for the step, where they would fail if the database were merely closed. */
    <T> T exclusively(Step<T> step) throws IOException {
        cancelCompaction();
        inUse.writeLock().lock();
        try {
            return step.run();
        } finally {
            inUse.writeLock().unlock();
        }
    }

    boolean isIn(Tuning.Mode mode) {
        Engine current = engine;
        return current != null && current.mode() == mode;
    }

    boolean isWritable() {
        return engine != null && !isIn(Tuning.Mode.READ_ONLY);
    }

    /** The number of the last write that succeeded. */
    long sequence() {
        long[] sequence = new long[1];
        use("read", rocks -> sequence[0] = rocks.getLatestSequenceNumber());
        return sequence[0];
    }

    @Nullable
    StoreException trouble() {
        return trouble.get();
    }

    void onTrouble(Runnable action) {
        onTrouble = action;
    }

    /** Stops all writing until the next opening. Damage outranks any other cause, since it needs more. */
    void fail(StoreException cause) {
        if (trouble.getAndUpdate(earlier -> earlier != null && earlier.isDamage() ? earlier : cause) == null) {
            onTrouble.run();
        }
    }

    @Override
    public byte @Nullable [] get(Family family, byte[] key) {
        byte[][] value = new byte[1][];
        use("read", rocks -> value[0] = rocks.get(handle(family), checked, key));
        return value[0];
    }

    @Override
    public void scan(Family family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
        iterate(family, from, to, null, UnaryOperator.identity(), visitor);
    }

    private void iterate(
            Family family,
            byte[] from,
            byte[] to,
            @Nullable Frozen moment,
            UnaryOperator<RocksIterator> overlay,
            BiPredicate<byte[], byte[]> visitor) {
        use("read", rocks -> {
            try (Slice bound = new Slice(to);
                    ReadOptions options = new ReadOptions()
                            .setVerifyChecksums(true)
                            .setIterateUpperBound(bound)
                            .setFillCache(family != Family.LOG)
                            .setSnapshot(moment == null ? null : moment.snapshot());
                    RocksIterator entries = overlay.apply(rocks.newIterator(handle(family), options))) {
                for (entries.seek(from); entries.isValid(); entries.next()) {
                    byte[] key = entries.key();
                    if (Arrays.compareUnsigned(key, to) >= 0 || !visitor.test(key, entries.value())) {
                        return;
                    }
                }
                entries.status();
            }
        });
    }

    /** Deletes a range that nothing refers to any more, outside any commit. */
    void deleteRange(Family family, byte[] from, byte[] to) {
        write(rocks -> rocks.deleteRange(handle(family), synced, from, to));
    }

    /** Reads every block of every .sst file. */
    void verifyChecksums() {
        use("read", RocksDB::verifyChecksum);
    }

    /** Empties the write-ahead logs into the files proper. */
    void flush() {
        try (FlushOptions options = new FlushOptions().setWaitForFlush(true)) {
            write(rocks -> rocks.flush(options, handles()));
        }
    }

    /** Gives the space of deleted keys in the range back to the disk. Null bounds mean the whole family. */
    void compact(Family family, byte @Nullable [] from, byte @Nullable [] to) {
        use("compact", rocks -> rocks.compactRange(handle(family), from, to, compaction));
    }

    /** The bytes of deleted batches that share a blob file with live ones. */
    long pinnedBlobBytes() {
        long[] bytes = new long[1];
        use(
                "read",
                rocks -> bytes[0] = rocks.getLongProperty(handle(Family.LOG), "rocksdb.live-blob-file-garbage-size"));
        return bytes[0];
    }

    /** Copies the live batches of this fraction of the blob files to new ones, so that the old ones can go. */
    void rewriteOldestBlobs(double fraction) {
        collectBlobs(fraction);
        compaction.setBottommostLevelCompaction(CompactRangeOptions.BottommostLevelCompaction.kForce);
        try {
            compact(Family.LOG, null, null);
        } finally {
            compaction.setBottommostLevelCompaction(
                    CompactRangeOptions.BottommostLevelCompaction.kIfHaveCompactionFilter);
            collectBlobs(0);
        }
    }

    private void collectBlobs(double fraction) {
        MutableColumnFamilyOptions change = MutableColumnFamilyOptions.builder()
                .setEnableBlobGarbageCollection(fraction > 0)
                .setBlobGarbageCollectionAgeCutoff(fraction)
                .build();
        use("compact", rocks -> rocks.setOptions(handle(Family.LOG), change));
    }

    /** Ends a compaction that is under way, and refuses later ones until the next opening. */
    void cancelCompaction() {
        compaction.setCanceled(true);
    }

    /** It may be opened again. */
    @Override
    public void close() {
        cancelCompaction();
        inUse.writeLock().lock();
        try {
            Engine closing = engine;
            if (closing != null) {
                engine = null;
                snapshots.values().forEach(closing.rocks()::releaseSnapshot);
                snapshots.clear();
                closing.close();
            }
        } finally {
            inUse.writeLock().unlock();
        }
    }

    private ColumnFamilyHandle handle(Family family) {
        return handles().get(family.ordinal());
    }

    /** Only for use within a call. */
    private List<ColumnFamilyHandle> handles() {
        return Objects.requireNonNull(engine).handles();
    }

    private void write(Call call) {
        StoreException earlier = trouble.get();
        if (earlier != null) {
            throw earlier;
        }
        try {
            use("write", call);
        } catch (StoreException e) {
            fail(e);
            throw e;
        }
    }

    private void use(String verb, Call call) {
        inUse.readLock().lock();
        try {
            Engine current = engine;
            if (current == null) {
                throw new StoreException(trouble.get() == null ? "the store is closed" : "the store is being repaired");
            }
            call.run(current.rocks());
        } catch (RocksDBException e) {
            StoreException failure = new StoreException("the store failed to " + verb + ": " + e.getMessage(), e);
            if (failure.isDamage() && isWritable()) {
                fail(failure);
            }
            throw failure;
        } finally {
            inUse.readLock().unlock();
        }
    }

    private interface Call {
        void run(RocksDB rocks) throws RocksDBException;
    }

    /** The database as it was at one moment. Until it is closed, what was deleted since stays on disk. */
    final class Frozen implements AutoCloseable {
        Frozen() {
            use("read", rocks -> snapshots.put(this, rocks.getSnapshot()));
        }

        void scan(Family family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
            iterate(family, from, to, this, UnaryOperator.identity(), visitor);
        }

        private Snapshot snapshot() {
            Snapshot snapshot = snapshots.get(this);
            if (snapshot == null) {
                throw new StoreException("the store was closed during the read");
            }
            return snapshot;
        }

        /** No scan may be under way. */
        @Override
        public void close() {
            inUse.readLock().lock();
            try {
                Snapshot snapshot = snapshots.remove(this);
                if (snapshot != null) {
                    use("read", rocks -> rocks.releaseSnapshot(snapshot));
                }
            } finally {
                inUse.readLock().unlock();
            }
        }
    }

    /** Writes that are not yet on disk. Reading through them shows the database as they will leave it. */
    final class Writes implements View, AutoCloseable {
        private final WriteBatchWithIndex batch = new WriteBatchWithIndex(true);
        private long bytes;

        void put(Family family, byte[] key, byte[] value) {
            bytes += key.length + value.length;
            use("write", rocks -> batch.put(handle(family), key, value));
        }

        void delete(Family family, byte[] key) {
            bytes += key.length;
            use("write", rocks -> batch.delete(handle(family), key));
        }

        long bytes() {
            return bytes;
        }

        @Override
        public byte @Nullable [] get(Family family, byte[] key) {
            byte[][] value = new byte[1][];
            use("read", rocks -> value[0] = batch.getFromBatchAndDB(rocks, handle(family), checked, key));
            return value[0];
        }

        /** The visitor must not write. */
        @Override
        public void scan(Family family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
            iterate(family, from, to, null, base -> batch.newIteratorWithBase(handle(family), base), visitor);
        }

        void sync() {
            write(rocks -> rocks.write(synced, batch));
        }

        @Override
        public void close() {
            batch.close();
        }
    }
}
