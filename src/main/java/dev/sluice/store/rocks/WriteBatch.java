package dev.sluice.store.rocks;

import com.google.common.primitives.Bytes;
import dev.sluice.runtime.Heap;
import dev.sluice.runtime.Registration;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.PerfLevel;
import org.rocksdb.WriteBatchWithIndex;

/**
 * Writes that reach the disk together or not at all. Reading through the batch shows the database as it will be once
 * the batch is written. Not thread-safe.
 */
public final class WriteBatch implements KeyValueView, AutoCloseable {
    /** A group of ordinary requests stays below this size. */
    private static final long HEAP_CHECK_BYTES = 6 << 20;

    private static final byte[] NO_PREFIX = {};
    private static final int DIRECT_BYTES = 2 << 10;

    /** To copy a small key and value into these costs RocksDB's binding less than to pin their arrays. */
    private static final ThreadLocal<ByteBuffer> DIRECT_KEY =
            ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(DIRECT_BYTES));

    private static final ThreadLocal<ByteBuffer> DIRECT_VALUE =
            ThreadLocal.withInitial(() -> ByteBuffer.allocateDirect(DIRECT_BYTES));

    private final Database database;
    private final WriteBatchWithIndex batch = new WriteBatchWithIndex(true);
    private long bytes;

    private long bytesAtSavePoint;

    /** RocksDB's save point is set only at the first write after ours, because many jobs write nothing themselves. */
    private boolean writtenSinceSavePoint;

    public WriteBatch(Database database) {
        this.database = database;
    }

    public void put(ColumnFamily family, byte[] key, byte[] value) {
        beforeWrite(key.length + value.length);
        database.withDatabase("write", rocks -> batch.put(database.handle(family), key, value));
    }

    public void delete(ColumnFamily family, byte[] key) {
        beforeWrite(key.length);
        database.withDatabase("write", rocks -> batch.delete(database.handle(family), key));
    }

    /** Deletes a key, and counts its size as garbage, so that a compaction will return the space to the disk. */
    public void deleteAndReclaim(ColumnFamily family, byte[] key, long valueBytes) {
        delete(family, key);
        database.garbage().add(family, key.length + valueBytes);
    }

    /** A put, or with a null value a delete. The stored key is the prefix followed by the key. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
    public record Write(byte[] prefix, byte[] key, byte @Nullable [] value) {
        public Write(byte[] key, byte @Nullable [] value) {
            this(NO_PREFIX, key, value);
        }

        public long bytes() {
            return prefix.length + key.length + (value == null ? 0L : value.length);
        }

        private byte[] storedKey() {
            return Bytes.concat(prefix, key);
        }
    }

    /**
     * Adds many writes that reads through this batch need not see. They bypass the batch's own index, which would cost
     * as much as the memtable.
     *
     * @param garbageBytes how much of the store these writes are known to make garbage
     */
    public void addUnindexed(ColumnFamily family, List<Write> writes, long garbageBytes) {
        beforeWrite(writes.stream().mapToLong(Write::bytes).sum());
        database.withDatabase("write", rocks -> {
            ColumnFamilyHandle handle = database.handle(family);
            org.rocksdb.WriteBatch plain = batch.getWriteBatch();
            // By default RocksDB counts each of this thread's comparisons of keys.
            rocks.setPerfLevel(PerfLevel.DISABLE);
            ByteBuffer key = DIRECT_KEY.get();
            ByteBuffer value = DIRECT_VALUE.get();
            for (Write write : writes) {
                if (write.value == null) {
                    plain.delete(handle, write.storedKey());
                } else if (write.bytes() > DIRECT_BYTES) {
                    plain.put(handle, write.storedKey(), write.value);
                } else {
                    key.clear().put(write.prefix).put(write.key).flip();
                    plain.put(handle, key, value.clear().put(write.value).flip());
                }
            }
        });
        database.garbage().add(family, garbageBytes);
        if (family == ColumnFamily.ROWS) {
            database.rowTraffic().countWrites(writes.size());
        }
    }

    private void beforeWrite(long size) {
        if (!writtenSinceSavePoint) {
            batch.setSavePoint();
            writtenSinceSavePoint = true;
        }
        if (bytes / HEAP_CHECK_BYTES != (bytes + size) / HEAP_CHECK_BYTES) {
            // RocksDB copies the value on its way into the batch, and the whole batch whenever that doubles.
            Heap.makeRoomFor(bytes + 2 * size + HEAP_CHECK_BYTES);
        }
        bytes += size;
    }

    public void setSavePoint() {
        bytesAtSavePoint = bytes;
        writtenSinceSavePoint = false;
    }

    /** Undoes the writes since the last {@link #setSavePoint}. */
    public void rollBackToSavePoint() {
        if (writtenSinceSavePoint) {
            database.withDatabase("write", rocks -> batch.rollbackToSavePoint());
            bytes = bytesAtSavePoint;
            writtenSinceSavePoint = false;
        }
    }

    public long bytes() {
        return bytes;
    }

    @Override
    public byte @Nullable [] get(ColumnFamily family, byte[] key) {
        return database.get(batch, family, key);
    }

    /** The visitor must not write to this batch. */
    @Override
    public void scan(ColumnFamily family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
        database.iterate(family, from, to, base -> batch.newIteratorWithBase(database.handle(family), base), visitor);
    }

    /** Writes the batch to the database, and returns once it is on disk. */
    public void sync() {
        // The batch is copied into a memtable only after the sync, which can take long.
        Registration room = Heap.keepRoomFor(bytes < HEAP_CHECK_BYTES ? 0 : bytes);
        try (room) {
            database.write(batch);
        }
    }

    @Override
    public void close() {
        batch.close();
    }
}
