package dev.sluice.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BiPredicate;
import java.util.function.UnaryOperator;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyDescriptor;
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
import org.rocksdb.Status;
import org.rocksdb.WALRecoveryMode;
import org.rocksdb.WriteBatchWithIndex;
import org.rocksdb.WriteOptions;

/** RocksDB behind a few calls. Any thread may use it; a call after {@link #close} fails instead of crashing. */
final class Database implements View, AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Database.class);

    private final Tuning tuning;
    private final List<ColumnFamilyHandle> handles = new ArrayList<>();
    private final WriteOptions synced = new WriteOptions().setSync(true).setDisableWAL(false);
    private final ReadOptions checked = new ReadOptions().setVerifyChecksums(true);
    private final CompactRangeOptions compaction = new CompactRangeOptions().setExclusiveManualCompaction(false);
    private final ReadWriteLock inUse = new ReentrantReadWriteLock();
    private final Map<Frozen, Snapshot> snapshots = new ConcurrentHashMap<>();
    private final RocksDB rocks;

    Database(Path folder, long maxBytes) throws IOException {
        tuning = new Tuning(maxBytes);
        try {
            rocks = openKeepingDamage(folder);
        } catch (RocksDBException e) {
            tuning.close();
            throw new IOException(e.getMessage(), e);
        }
    }

    /** RocksDB's default would drop the rest of a damaged write-ahead log without a word. */
    private RocksDB openKeepingDamage(Path folder) throws RocksDBException, IOException {
        try {
            return open(folder, WALRecoveryMode.TolerateCorruptedTailRecords);
        } catch (RocksDBException e) {
            if (e.getStatus() == null || e.getStatus().getCode() != Status.Code.Corruption) {
                throw e;
            }
            Path aside = Files.createDirectories(folder.resolveSibling("damaged"));
            try (DirectoryStream<Path> logs = Files.newDirectoryStream(folder, "*.log")) {
                for (Path log : logs) {
                    Files.copy(log, aside.resolve(log.getFileName()), StandardCopyOption.REPLACE_EXISTING);
                }
            }
            RocksDB recovered = open(folder, WALRecoveryMode.PointInTimeRecovery);
            LOG.errorf(
                    "The write-ahead log is damaged (%s). What was written after the damage is lost; a copy is in %s",
                    e.getMessage(), aside);
            return recovered;
        }
    }

    private RocksDB open(Path folder, WALRecoveryMode recovery) throws RocksDBException {
        List<ColumnFamilyDescriptor> families = Arrays.stream(Family.values())
                .map(family -> new ColumnFamilyDescriptor(
                        family.name().toLowerCase(Locale.ROOT).getBytes(US_ASCII), tuning.family(family)))
                .toList();
        return RocksDB.open(tuning.database(recovery), folder.toString(), families, handles);
    }

    @Override
    public byte @Nullable [] get(Family family, byte[] key) {
        byte[][] value = new byte[1][];
        use("read", () -> value[0] = rocks.get(handle(family), checked, key));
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
        use("read", () -> {
            try (Slice bound = new Slice(to);
                    ReadOptions options = new ReadOptions()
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
        use("write", () -> rocks.deleteRange(handle(family), synced, from, to));
    }

    /** Empties the write-ahead logs into the files proper. */
    void flush() {
        try (FlushOptions options = new FlushOptions().setWaitForFlush(true)) {
            use("flush", () -> rocks.flush(options, handles));
        }
    }

    /** Gives the space of deleted keys in the range back to the disk. Null bounds mean the whole family. */
    void compact(Family family, byte @Nullable [] from, byte @Nullable [] to) {
        use("compact", () -> rocks.compactRange(handle(family), from, to, compaction));
    }

    /** The bytes of deleted batches that share a blob file with live ones. */
    long pinnedBlobBytes() {
        long[] bytes = new long[1];
        use("read", () -> bytes[0] = rocks.getLongProperty(handle(Family.LOG), "rocksdb.live-blob-file-garbage-size"));
        return bytes[0];
    }

    /** Copies the live batches of this fraction of the blob files to new ones, so that the old ones can go. */
    void rewriteOldestBlobs(double fraction) {
        collectBlobs(fraction);
        compaction.setBottommostLevelCompaction(CompactRangeOptions.BottommostLevelCompaction.kForce);
        compact(Family.LOG, null, null);
        compaction.setBottommostLevelCompaction(CompactRangeOptions.BottommostLevelCompaction.kIfHaveCompactionFilter);
        collectBlobs(0);
    }

    private void collectBlobs(double fraction) {
        MutableColumnFamilyOptions change = MutableColumnFamilyOptions.builder()
                .setEnableBlobGarbageCollection(fraction > 0)
                .setBlobGarbageCollectionAgeCutoff(fraction)
                .build();
        use("compact", () -> rocks.setOptions(handle(Family.LOG), change));
    }

    /** Ends a compaction that is under way, and refuses later ones. */
    void cancelCompaction() {
        compaction.setCanceled(true);
    }

    @Override
    public void close() {
        inUse.writeLock().lock();
        try {
            snapshots.values().forEach(rocks::releaseSnapshot);
            snapshots.clear();
            handles.forEach(ColumnFamilyHandle::close);
            rocks.close();
            tuning.close();
        } finally {
            inUse.writeLock().unlock();
        }
    }

    private ColumnFamilyHandle handle(Family family) {
        return handles.get(family.ordinal());
    }

    private void use(String verb, Call call) {
        inUse.readLock().lock();
        try {
            if (rocks.isClosed()) {
                throw new StoreException("the store is closed");
            }
            call.run();
        } catch (RocksDBException e) {
            throw new StoreException("the store failed to " + verb + ": " + e.getMessage(), e);
        } finally {
            inUse.readLock().unlock();
        }
    }

    private interface Call {
        void run() throws RocksDBException;
    }

    /** The database as it was at one moment. Until it is closed, what was deleted since stays on disk. */
    final class Frozen implements AutoCloseable {
        Frozen() {
            use("read", () -> snapshots.put(this, rocks.getSnapshot()));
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
                    rocks.releaseSnapshot(snapshot);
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
            use("write", () -> batch.put(handle(family), key, value));
        }

        void delete(Family family, byte[] key) {
            bytes += key.length;
            use("write", () -> batch.delete(handle(family), key));
        }

        long bytes() {
            return bytes;
        }

        @Override
        public byte @Nullable [] get(Family family, byte[] key) {
            byte[][] value = new byte[1][];
            use("read", () -> value[0] = batch.getFromBatchAndDB(rocks, handle(family), checked, key));
            return value[0];
        }

        /** The visitor must not write. */
        @Override
        public void scan(Family family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
            iterate(family, from, to, null, base -> batch.newIteratorWithBase(handle(family), base), visitor);
        }

        void sync() {
            use("write", () -> rocks.write(synced, batch));
        }

        @Override
        public void close() {
            batch.close();
        }
    }
}
