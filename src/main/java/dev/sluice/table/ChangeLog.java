package dev.sluice.table;

import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.query.Filter;
import dev.sluice.table.rows.Generation;
import dev.sluice.table.rows.RowIterator;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The changes of a table that some watch has yet to read, as a linked list. A change is stored once however many
 * watches there are, and is freed when the last of them has read it. Changes are added under the table's lock. The list
 * and the watches' places in it are guarded by the {@link WatchMemory}.
 */
final class ChangeLog {
    private static final int MAX_WATCHERS = 1_000;
    private static final int CHANGE_OVERHEAD_BYTES = 192;

    /**
     * A place in the list. It is empty until its change is added, so a watch that has read everything holds nothing.
     */
    static final class Slot {
        /** The size of all earlier changes. It measures how far a watch lags, and serves as the table's version. */
        final long offset;

        volatile @Nullable Change change;
        private int watches;

        private Slot(long offset) {
            this.offset = offset;
        }
    }

    /** Bounds the replaced rows in one change, so that a watcher can be dropped before they take too much memory. */
    private static final long MAX_REPLACED_BYTES = 1 << 20;

    /**
     * Changed rows, or a new freshness. A change with neither marks the end of a rebuild.
     *
     * @param replaced for each row the one that it replaced, if any. It is empty unless a watch has a filter.
     */
    record Change(
            List<Row> rows,
            List<@Nullable Row> replaced,
            @Nullable Freshness freshness,
            long addedAtNanos,
            Slot next) {}

    /** Collects changes of rows. A watch with a filter needs the replaced rows too, to tell which rows leave it. */
    final class Recorder {
        private final Generation target;
        private final boolean keepsReplaced = watches.stream().anyMatch(Watch::hasFilter);
        private List<Row> rows = new ArrayList<>();
        private List<@Nullable Row> replaced = new ArrayList<>();
        private long replacedBytes;

        private Recorder(Generation target) {
            this.target = target;
        }

        void beforePut(RowKey key, Row row) {
            if (row.isExpired() && Objects.requireNonNull(target.get(key)).isTombstone()) {
                return;
            }
            if (replacedBytes >= MAX_REPLACED_BYTES) {
                publish();
            }
            rows.add(row);
            if (keepsReplaced) {
                Row old = target.get(key);
                replaced.add(old);
                replacedBytes += old == null ? 0 : old.heapBytes();
            }
        }

        /** Passes the changes to the watches. The rows must have been put, so that a watcher can read them by key. */
        void publish() {
            if (!rows.isEmpty()) {
                append(rows, replaced, bytesOf(rows) + replacedBytes, null);
                rows = new ArrayList<>();
                replaced = new ArrayList<>();
                replacedBytes = 0;
            }
        }
    }

    /** The memory of the unsaved rows in a watch's snapshot, and of all that the table had when it was taken. */
    private record Pinned(long listBytes, long rowBytes, long tableBytes) {}

    private final long runId;
    private final WatchMemory memory;
    private final Set<Watch> watches = ConcurrentHashMap.newKeySet();
    private final Map<Watch, Pinned> snapshots = new HashMap<>();
    private Slot head = new Slot(0);
    private volatile Slot tail = head;
    private long pinnedBytes;
    private @Nullable String closeReason;

    ChangeLog(long runId, WatchMemory memory) {
        this.runId = runId;
        this.memory = memory;
    }

    /** Returns a recorder for changes to the served rows, or null if nobody watches. */
    @Nullable
    Recorder record(Generation served) {
        return watches.isEmpty() ? null : new Recorder(served);
    }

    TableVersion version() {
        return versionAt(tail);
    }

    TableVersion versionAt(Slot slot) {
        return new TableVersion(runId, slot.offset);
    }

    Watch watch(Generation rows, KeyRange range, Filter filter, long maxRows, Freshness freshness) {
        if (closeReason != null) {
            throw new TableConflictException(closeReason);
        }
        if (watches.size() >= MAX_WATCHERS) {
            throw new TableConflictException("the table already has " + MAX_WATCHERS + " watchers, which is the limit");
        }
        RowIterator snapshot = rows.iterator(maxRows > 0 ? range : range.before(new byte[0]), filter);
        List<Row> unsaved = snapshot.unsavedRows();
        Pinned pinned = unsaved.isEmpty()
                ? null
                : new Pinned(2L * Long.BYTES * unsaved.size(), bytesOf(unsaved), rows.heapBytes());
        Watch watch = new Watch(this, range, filter, snapshot, maxRows, freshness, tail);
        synchronized (memory) {
            tail.watches++;
            watches.add(watch);
            memory.register(watch);
            if (pinned != null) {
                snapshots.put(watch, pinned);
                chargeSnapshots();
            }
        }
        memory.dropLaggards(watch::equals);
        return watch;
    }

    /**
     * Snapshots share their rows. Each such row either was unsaved when the oldest snapshot was taken, or is among the
     * changes since then, which are charged already.
     */
    private void chargeSnapshots() {
        Collection<Pinned> all = snapshots.values();
        long rowBytes = Math.min(
                all.stream().mapToLong(Pinned::rowBytes).sum(),
                all.stream().mapToLong(Pinned::tableBytes).max().orElse(0));
        long bytes = rowBytes + all.stream().mapToLong(Pinned::listBytes).sum();
        memory.charge(bytes - pinnedBytes);
        pinnedBytes = bytes;
    }

    void releaseSnapshot(Watch watch) {
        synchronized (memory) {
            if (snapshots.remove(watch) != null) {
                chargeSnapshots();
            }
        }
    }

    /** Moves a watch past the change that it has read, or with null takes it out of the list. */
    void move(Watch watch, @Nullable Slot to) {
        synchronized (memory) {
            Slot from = watch.slot;
            if (from == null) {
                return;
            }
            watch.slot = to;
            from.watches--;
            if (to != null) {
                to.watches++;
            } else {
                watches.remove(watch);
                memory.unregister(watch);
                releaseSnapshot(watch);
            }
            freeReadChanges();
        }
    }

    private void freeReadChanges() {
        for (Change read = head.change; read != null && head.watches == 0; read = head.change) {
            memory.releaseChange(read.next.offset - head.offset);
            head = read.next;
        }
    }

    /** Returns the memory that the watch keeps in use, part of which it may share with other watches. */
    long heldBytes(Watch watch) {
        Slot slot = watch.slot;
        Pinned pinned = snapshots.get(watch);
        return (slot == null ? 0 : tail.offset - slot.offset) + (pinned == null ? 0 : pinned.rowBytes);
    }

    void add(Freshness freshness) {
        append(List.of(), List.of(), 0, freshness);
    }

    void addRebuild(Generation before, Generation after) {
        watches.forEach(watch -> watch.expectRebuild(before, after));
        append(List.of(), List.of(), 0, null);
    }

    void dropAll(String reason) {
        closeReason = reason;
        watches.forEach(watch -> watch.drop(reason));
    }

    private void append(List<Row> rows, List<@Nullable Row> replaced, long rowBytes, @Nullable Freshness freshness) {
        long bytes = CHANGE_OVERHEAD_BYTES + rowBytes;
        Slot slot = tail;
        Change change = new Change(rows, replaced, freshness, System.nanoTime(), new Slot(slot.offset + bytes));
        synchronized (memory) {
            slot.change = change;
            tail = change.next;
            memory.chargeChange(bytes);
            freeReadChanges();
        }
        memory.dropLaggards(watch -> watch.slot == slot && watch.isReady());
        watches.forEach(Watch::wake);
    }

    private static long bytesOf(List<Row> rows) {
        long bytes = 0;
        for (Row row : rows) {
            bytes += row.heapBytes();
        }
        return bytes;
    }
}
