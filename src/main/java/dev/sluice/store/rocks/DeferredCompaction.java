package dev.sluice.store.rocks;

import dev.sluice.runtime.Heap;
import org.jspecify.annotations.Nullable;
import org.rocksdb.MutableColumnFamilyOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/**
 * Lets the files of rows gather in level 0 during a burst of writes, such as the load of a mirror. Each compaction of
 * that level rewrites all of the next one, so fewer compactions save most of the work. If memory allows, the memtables
 * and so those files are larger too. But each file in level 0 slows down every read, and a larger compaction needs more
 * space, so this lasts only while neither matters.
 */
public final class DeferredCompaction {
    static final int USUAL_FILES = 4;
    static final int DEFERRED_FILES = 16;
    /** RocksDB's default leaves as many files between the start of a compaction and the slowing down of writes. */
    private static final int FILES_UNTIL_SLOWDOWN = 16;

    private static final long MIN_ROWS_PER_SECOND = 10_000;
    private static final long MIN_WRITES_PER_READ = 2;
    private static final long MIN_ROOM_BYTES = 256 << 20;
    /** Each change writes a file of options, so a short pause does not end a burst. */
    private static final long PAUSE_MILLIS = 2_000;

    /** Level 0 is compacted once it has this many files, or the size of the base level. */
    private record Limits(int files, long memtableBytes, long baseLevelBytes) {}

    private final Database database;
    private long adjustedAt;
    private long burstEndsAt = Long.MIN_VALUE;
    /** What this has last set, or null before the first burst. */
    private @Nullable Limits applied;

    public DeferredCompaction(Database database) {
        this.database = database;
    }

    /** Applies what the writes and reads since the last call suggest. Must be called regularly, and by one thread. */
    public void adjust(long nowMillis, long roomBytes) {
        database.withDatabase("compact", rocks -> {
            if (database.lifecycle().isIn(RocksOptions.Mode.NORMAL)) {
                adjust(rocks, nowMillis, roomBytes);
            }
        });
    }

    private void adjust(RocksDB rocks, long nowMillis, long roomBytes) throws RocksDBException {
        long written = database.rowTraffic().writes.sumThenReset();
        long read = database.rowTraffic().reads.sumThenReset();
        if (1_000 * written > MIN_ROWS_PER_SECOND * (nowMillis - adjustedAt) && written > MIN_WRITES_PER_READ * read) {
            burstEndsAt = nowMillis + PAUSE_MILLIS;
        }
        adjustedAt = nowMillis;
        boolean defers = nowMillis < burstEndsAt && roomBytes >= MIN_ROOM_BYTES;
        Limits wanted = limits(defers, database.lifecycle().quotaBytes());
        if (applied == null ? defers : !wanted.equals(applied)) {
            rocks.setOptions(
                    database.handle(ColumnFamily.ROWS),
                    MutableColumnFamilyOptions.builder()
                            .setLevel0FileNumCompactionTrigger(wanted.files)
                            .setLevel0SlowdownWritesTrigger(wanted.files + FILES_UNTIL_SLOWDOWN)
                            .setWriteBufferSize(wanted.memtableBytes)
                            .setMaxBytesForLevelBase(wanted.baseLevelBytes)
                            .build());
            applied = wanted;
        }
    }

    private Limits limits(boolean defers, long quotaBytes) {
        long memtableBytes = RocksOptions.memtableBytes(ColumnFamily.ROWS, quotaBytes);
        long baseLevelBytes = RocksOptions.baseLevelBytes(quotaBytes);
        if (!defers) {
            return new Limits(USUAL_FILES, memtableBytes, baseLevelBytes);
        }
        // One memtable fills while another is flushed, and the log needs the third part.
        boolean hasMemory = 2 * memtableBytes <= database.lifecycle().memory().memtableBytes() / 3 && !Heap.isTight();
        return new Limits(DEFERRED_FILES, hasMemory ? 2 * memtableBytes : memtableBytes, 2 * baseLevelBytes);
    }
}
