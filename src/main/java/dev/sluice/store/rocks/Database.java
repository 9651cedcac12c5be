package dev.sluice.store.rocks;

import dev.sluice.runtime.MemoryBudget;
import dev.sluice.store.disk.StoreException;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.FlushOptions;
import org.rocksdb.PerfLevel;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksIterator;
import org.rocksdb.WriteBatchWithIndex;
import org.rocksdb.WriteOptions;

/** The reads and writes of one RocksDB database. Thread-safe. */
public final class Database implements KeyValueView, AutoCloseable {
    private static final int RANDOM_READS_PER_CACHE_FILL = 16;

    private final DatabaseLifecycle lifecycle;
    private final WriteOptions syncedWrites =
            new WriteOptions().setSync(true).setDisableWAL(false).setNoSlowdown(true);
    private final ReadOptions checkedReads = new ReadOptions().setVerifyChecksums(true);
    private final ReadOptions uncachedReads =
            new ReadOptions().setVerifyChecksums(true).setFillCache(false);
    private final Garbage garbage = new Garbage();
    private final RowTraffic rowTraffic = new RowTraffic();
    private final AtomicLong rangeDeleteCount = new AtomicLong();

    /** Creates the database in the closed state. The native libraries must be loaded. */
    public Database(Path directory, long quotaBytes) {
        this(directory, quotaBytes, new MemoryBudget(MemoryBudget.DEFAULT_BYTES));
    }

    public Database(Path directory, long quotaBytes, MemoryBudget memory) {
        lifecycle = new DatabaseLifecycle(directory, quotaBytes, memory);
    }

    public DatabaseLifecycle lifecycle() {
        return lifecycle;
    }

    /** See {@link DatabaseLifecycle#failure}. */
    public @Nullable StoreException failure() {
        return lifecycle.failure();
    }

    /** See {@link DatabaseLifecycle#fail}. */
    public void fail(StoreException cause) {
        lifecycle.fail(cause);
    }

    /** Returns RocksDB's sequence number of the last successful write. */
    public long latestSequence() {
        long[] sequence = new long[1];
        withDatabase("read", rocks -> sequence[0] = rocks.getLatestSequenceNumber());
        return sequence[0];
    }

    @Override
    public byte @Nullable [] get(ColumnFamily family, byte[] key) {
        return get(family, checkedReads, key);
    }

    /**
     * Only some of these reads add their blocks to the cache. Blocks that are read often, such as those of indexes and
     * filters, soon get there all the same, and are no longer pushed out by blocks that are read once.
     */
    public byte @Nullable [] getRandom(ColumnFamily family, byte[] key) {
        boolean fillsCache = ThreadLocalRandom.current().nextInt(RANDOM_READS_PER_CACHE_FILL) == 0;
        return get(family, fillsCache ? checkedReads : uncachedReads, key);
    }

    private byte @Nullable [] get(ColumnFamily family, ReadOptions options, byte[] key) {
        byte[][] value = new byte[1][];
        read(family, rocks -> value[0] = rocks.get(handle(family), options, key));
        return value[0] == null ? null : ReadTurns.measured(value[0]);
    }

    @Override
    public void scan(ColumnFamily family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
        iterate(family, from, to, UnaryOperator.identity(), visitor);
    }

    void iterate(
            ColumnFamily family,
            byte[] from,
            byte[] to,
            UnaryOperator<RocksIterator> overlay,
            BiPredicate<byte[], byte[]> visitor) {
        read(family, rocks -> {
            boolean fillsCache = family != ColumnFamily.LOG;
            RangeCursor.scan(rocks, handle(family), from, to, fillsCache, overlay, visitor);
        });
    }

    /** Gives the reader a cursor over the keys from {@code from} (inclusive) to {@code to} (exclusive). */
    public void read(
            ColumnFamily family, byte[] from, byte[] to, RangeCursor.Access access, Consumer<RangeCursor> reader) {
        read(family, rocks -> RangeCursor.read(rocks, handle(family), null, from, to, access, reader));
    }

    /** Returns false if the key is certainly absent. For an absent key this costs a fraction of a {@link #get}. */
    public boolean mayContain(ColumnFamily family, byte[] key) {
        boolean[] mayExist = new boolean[1];
        withDatabase("read", rocks -> mayExist[0] = rocks.keyMayExist(handle(family), checkedReads, key, null));
        return mayExist[0];
    }

    /** Deletes a range of keys outside any commit. Nothing may refer to those keys any more. */
    public void deleteRange(ColumnFamily family, byte[] from, byte[] to) {
        rangeDeleteCount.incrementAndGet();
        lifecycle.write(rocks -> rocks.deleteRange(handle(family), syncedWrites, from, to));
    }

    /** Returns how many calls of {@link #deleteRange} have begun. */
    public long rangeDeleteCount() {
        return rangeDeleteCount.get();
    }

    /** Reads every block of every .sst file. */
    public void verifyChecksums() {
        withDatabase("read", RocksDB::verifyChecksum);
    }

    /** Flushes the memtables to .sst files, so that the write-ahead logs can be deleted. */
    public void flush() {
        try (FlushOptions options = new FlushOptions().setWaitForFlush(true)) {
            lifecycle.write(rocks -> rocks.flush(options, lifecycle.instance().handles()));
        }
    }

    /** Returns about how much space the keys in this range take, on disk and in the memtables. */
    public long approximateBytes(ColumnFamily family, byte[] from, byte[] to) {
        long[] bytes = new long[1];
        read(family, rocks -> bytes[0] = lifecycle.instance().approximateBytes(family, from, to));
        return bytes[0];
    }

    public RowTraffic rowTraffic() {
        return rowTraffic;
    }

    public Garbage garbage() {
        return garbage;
    }

    ColumnFamilyHandle handle(ColumnFamily family) {
        if (!lifecycle.instance().has(family)) {
            throw new StoreException("the store is read-only, and so still has its old format");
        }
        return lifecycle.instance().handles().get(family.ordinal());
    }

    /** Writes a batch atomically, and syncs it. */
    void write(WriteBatchWithIndex batch) {
        lifecycle.write(rocks -> rocks.write(syncedWrites, batch));
    }

    /** Reads a key as it will be once the batch is written. */
    byte @Nullable [] get(WriteBatchWithIndex batch, ColumnFamily family, byte[] key) {
        byte[][] value = new byte[1][];
        read(family, rocks -> value[0] = batch.getFromBatchAndDB(rocks, handle(family), checkedReads, key));
        return value[0];
    }

    /** Skips the read if the family does not exist yet. */
    void read(ColumnFamily family, RocksCall call) {
        withDatabase("read", rocks -> {
            if (lifecycle.instance().has(family)) {
                // By default RocksDB counts each of this thread's comparisons of keys.
                rocks.setPerfLevel(PerfLevel.DISABLE);
                ReadTurns.run(rocks, call);
            }
        });
    }

    void withDatabase(String verb, RocksCall call) {
        lifecycle.withDatabase(verb, call);
    }

    @Override
    public void close() {
        lifecycle.close();
    }
}
