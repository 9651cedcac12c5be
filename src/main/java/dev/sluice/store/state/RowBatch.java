package dev.sluice.store.state;

import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.LargeValues;
import dev.sluice.store.rocks.WriteBatch.Write;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Writes of rows and index entries, encoded ahead of their commit so that the writer thread only has to copy them. */
public final class RowBatch {
    private static final byte[] EMPTY = {};

    /** The memory that a write takes besides its key and value. */
    private static final int OVERHEAD_BYTES = 48;

    private final List<Write> rows = new ArrayList<>();
    private final List<Write> entries = new ArrayList<>();
    private byte[] rowPrefix = EMPTY;
    private int prefixGeneration = -1;

    private long entryBytes;
    private long garbageBytes;
    private int rowCount;
    private long rowBytes;

    /** Rows should be added in the order of their keys, in which a memtable takes them fastest. */
    public void putRow(int generation, Row row) {
        if (generation != prefixGeneration) {
            prefixGeneration = generation;
            rowPrefix = RowFamily.rowKey(generation, EMPTY);
        }
        rows.add(new Write(rowPrefix, row.key(), row.encoded));
        // RocksDB does not weigh the file of a large row that this one may replace, so a full store must compact.
        garbageBytes += row.encoded.length >= LargeValues.MIN_BYTES ? Integer.BYTES + row.key().length : 0;
        rowCount++;
        rowBytes += row.key().length + row.encoded.length;
    }

    public void deleteRow(int generation, byte[] key) {
        rows.add(new Write(RowFamily.rowKey(generation, key), null));
        garbageBytes += Integer.BYTES + key.length;
    }

    void put(byte[] key, byte[] value) {
        rows.add(new Write(key, value));
    }

    public void putEntry(int generation, int index, byte[] value, byte[] rowKey) {
        addEntry(new Write(RowFamily.entryKey(generation, index, value, rowKey), EMPTY));
    }

    public void deleteEntry(int generation, int index, byte[] value, byte[] rowKey) {
        addEntry(new Write(RowFamily.entryKey(generation, index, value, rowKey), null));
    }

    private void addEntry(Write write) {
        entries.add(write);
        entryBytes += write.bytes() + OVERHEAD_BYTES;
    }

    /** Replaces the record that describes a generation's indexes. */
    public void putIndexRecord(int generation, byte[] record) {
        rows.add(new Write(RowFamily.indexRecordKey(generation), record));
    }

    /** Returns the memory of the writes to indexes. */
    public long entryBytes() {
        return entryBytes;
    }

    /** Returns the size of the index entries that are added, less that of those that are deleted. */
    public long indexGrowthBytes() {
        return entries.stream()
                .mapToLong(write -> write.value() == null ? -write.bytes() : write.bytes())
                .sum();
    }

    /** Returns how many rows are put. */
    public int rowCount() {
        return rowCount;
    }

    public long rowBytes() {
        return rowBytes;
    }

    /** Returns the change that writes the batch. Nothing may be added afterwards. */
    public Consumer<Commit> seal() {
        KeySort.sort(entries, Write::key);

        return commit -> {
            if (!rows.isEmpty()) {
                commit.writes().addUnindexed(ColumnFamily.ROWS, rows, garbageBytes);
            }
            if (!entries.isEmpty()) {
                commit.writes().addUnindexed(ColumnFamily.ROWS, entries, 0);
            }
        };
    }
}
