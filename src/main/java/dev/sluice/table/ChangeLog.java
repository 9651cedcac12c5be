package dev.sluice.table;

import dev.sluice.message.internal.Json;
import dev.sluice.store.state.RowStore.Row;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table's recent changes, for its watchers. They form one chain, of which each watcher holds the link that it has
 * got to, so a change costs the same however many watch. The table's monitor guards it.
 */
final class ChangeLog {
    private static final long MAX_LAG_BYTES = 16 << 20;
    private static final int MAX_WATCHERS = 1_000;
    private static final int ENTRY_OVERHEAD_BYTES = 128;

    /** Rows that changed, or a new freshness, or else a rebuild. */
    static final class Entry {
        final List<Row> rows;
        final @Nullable Freshness freshness;

        /** The bytes of all links up to this one, which also serve as the table's version. */
        final long totalBytes;

        volatile @Nullable Entry next;

        private Entry(List<Row> rows, @Nullable Freshness freshness, long totalBytes) {
            this.rows = rows;
            this.freshness = freshness;
            this.totalBytes = totalBytes;
        }
    }

    private final long runId;
    private final Set<Watch> watches = new HashSet<>();
    private Entry last = new Entry(List.of(), null, 0);
    private @Nullable String closeReason;

    ChangeLog(long runId) {
        this.runId = runId;
    }

    boolean isWatched() {
        return !watches.isEmpty();
    }

    void checkCanWatch() {
        if (closeReason != null) {
            throw new TableConflictException(closeReason);
        }
        if (watches.size() == MAX_WATCHERS) {
            throw new TableConflictException("the table already has " + MAX_WATCHERS + " watchers, which is the limit");
        }
    }

    Watch watch(Table table, KeyRange range, RowIterator snapshot, long maxRows) {
        Watch watch = new Watch(table, range, snapshot, maxRows, last);
        watches.add(watch);
        return watch;
    }

    void remove(Watch watch) {
        watches.remove(watch);
    }

    void add(List<Row> rows, long bytes) {
        append(rows, null, bytes);
    }

    void add(Freshness freshness) {
        append(List.of(), freshness, 0);
    }

    void addRebuild(Generation before, Generation after) {
        watches.forEach(watch -> watch.expectRebuild(before, after));
        append(List.of(), null, 0);
    }

    Json version() {
        return versionAt(last);
    }

    Json versionAt(Entry entry) {
        return new Json().put("run", runId).put("version", entry.totalBytes);
    }

    void dropAll(String reason) {
        closeReason = reason;
        List.copyOf(watches).forEach(watch -> watch.drop(reason));
    }

    private void append(List<Row> rows, @Nullable Freshness freshness, long bytes) {
        for (Watch watch : List.copyOf(watches)) {
            if (last.totalBytes - watch.readBytes() > MAX_LAG_BYTES) {
                watch.drop("this watcher is too slow: it fell more than " + MAX_LAG_BYTES + " bytes behind");
            }
        }
        Entry entry = new Entry(rows, freshness, last.totalBytes + bytes + ENTRY_OVERHEAD_BYTES);
        last.next = entry;
        last = entry;
        watches.forEach(Watch::wake);
    }
}
