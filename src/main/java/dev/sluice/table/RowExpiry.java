package dev.sluice.table;

import dev.sluice.store.Store;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.index.Index;
import dev.sluice.table.rows.Generation;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Removes the rows of one table that have not been written for its {@code row-ttl}. It deletes them as a message would,
 * so reads, indexes and watches need know nothing of it. Ages are in the store's running time, which no step of the
 * wall clock affects. Confined to the thread of {@link TableMaintenance}.
 */
final class RowExpiry {
    private static final int STEP_ROWS = 2_500;
    private static final long STEP_BYTES = 1 << 20;

    /** Each removal costs a sync, so rows that are due within this part of the ttl are removed together. */
    private static final int TTL_PARTS = 100;

    private static final long MIN_PAUSE_MILLIS = 100;
    private static final long MAX_PAUSE_MILLIS = 60_000;
    private static final byte[] NEVER = Index.timeValue(Long.MAX_VALUE);

    private final Store store;
    private final TableState state;
    private final long ttlMillis;
    private @Nullable Index index;

    /**
     * No row of {@link #index} has an entry before this one. Starting here spares RocksDB from skipping deleted
     * entries.
     */
    private byte[] oldest = NEVER;

    RowExpiry(Store store, TableState state) {
        this.store = store;
        this.state = state;
        this.ttlMillis = state.settings().rowTtlMillis();
    }

    /** Removes some of the rows that are due, and returns how long to wait before the next step. */
    long step() {
        Generation rows = state.rows().served();
        Index byTime = Objects.requireNonNull(rows.indexes().find(null));
        if (!byTime.equals(index)) {
            index = byTime;
            oldest = Index.timeValue(0);
        }
        long oldestWrite = Math.max(0, state.takeOldestWrite(rows));
        oldest = oldestWrite <= timeOf(oldest) ? Index.timeValue(oldestWrite) : oldest;
        long dueBefore = store.clock().now().elapsed() - ttlMillis;
        if (timeOf(oldest) < dueBefore && byTime.state() == Index.State.READY) {
            removeSome(rows, byTime, dueBefore);
        }
        if (timeOf(oldest) < dueBefore) {
            return 0;
        }
        long shortest = Math.min(MAX_PAUSE_MILLIS, Math.max(MIN_PAUSE_MILLIS, ttlMillis / TTL_PARTS));
        // A table that is catching up may get rows that are old already.
        long longest = state.freshness().isFollowing() ? Math.min(ttlMillis, MAX_PAUSE_MILLIS) : shortest;
        return Math.max(shortest, Math.min(longest, Math.min(timeOf(oldest), dueBefore + ttlMillis) - dueBefore + 1));
    }

    private void removeSome(Generation rows, Index byTime, long dueBefore) {
        if (rows.hasUnsavedRows()) {
            // Only saved rows are in the index.
            state.save().join();
        }
        List<byte[]> entries = new ArrayList<>();
        long[] bytes = {0};
        store.rows().indexes().scan(rows.number(), byTime.id(), oldest, NEVER, false, entry -> {
            entries.add(entry);
            bytes[0] += entry.length;
            return timeOf(entry) < dueBefore && entries.size() < STEP_ROWS && bytes[0] < STEP_BYTES;
        });
        int handled = 0;
        for (long readBytes = 0;
                handled < entries.size() && timeOf(entries.get(handled)) < dueBefore && readBytes < STEP_BYTES;
                handled++) {
            byte[] entry = entries.get(handled);
            RowKey key = new RowKey(Arrays.copyOfRange(entry, Long.BYTES, entry.length));
            readBytes += state.expire(rows, key, row -> byTime.writtenAt(row) < dueBefore);
        }
        if (handled > 0) {
            state.save().join();
        }
        oldest = entries.isEmpty()
                ? NEVER
                : handled < entries.size()
                        ? entries.get(handled)
                        : KeyRange.ALL.after(entries.get(handled - 1)).start();
    }

    private static long timeOf(byte[] entry) {
        return ByteBuffer.wrap(entry).getLong();
    }
}
