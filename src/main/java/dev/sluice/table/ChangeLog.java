package dev.sluice.table;

import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.RowStore.Row;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A table's recent changes, as a linked list for its watches. Each watch refers to the entry that it is reading, so a
 * change is stored once however many watches there are. Guarded by the table's lock.
 */
final class ChangeLog {
    private static final long MAX_LAG_BYTES = 16 << 20;
    private static final int MAX_WATCHERS = 1_000;
    private static final int ENTRY_OVERHEAD_BYTES = 128;

    /** Changed rows, or a new freshness. An entry with neither marks the end of a rebuild. */
    static final class Entry {
        final List<Row> rows;
        final @Nullable Freshness freshness;

        /** The version's number is the total size of all entries so far, so it also measures how far a watch lags. */
        final TableVersion version;

        volatile @Nullable Entry next;

        private Entry(List<Row> rows, @Nullable Freshness freshness, TableVersion version) {
            this.rows = rows;
            this.freshness = freshness;
            this.version = version;
        }
    }

    private final Set<Watch> watches = new HashSet<>();
    private Entry last;
    private @Nullable String closeReason;

    ChangeLog(long runId) {
        last = new Entry(List.of(), null, new TableVersion(runId, 0));
    }

    boolean isWatched() {
        return !watches.isEmpty();
    }

    Watch watch(Generation rows, KeyRange range, long maxRows, Freshness freshness, Consumer<Watch> onClose) {
        if (closeReason != null) {
            throw new TableConflictException(closeReason);
        }
        if (watches.size() == MAX_WATCHERS) {
            throw new TableConflictException("the table already has " + MAX_WATCHERS + " watchers, which is the limit");
        }
        Watch watch = new Watch(range, rows.iterator(range), maxRows, freshness, last, onClose);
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

    TableVersion version() {
        return last.version;
    }

    void dropAll(String reason) {
        closeReason = reason;
        List.copyOf(watches).forEach(watch -> watch.drop(reason));
    }

    private void append(List<Row> rows, @Nullable Freshness freshness, long bytes) {
        for (Watch watch : List.copyOf(watches)) {
            if (last.version.number() - watch.version().number() > MAX_LAG_BYTES) {
                watch.drop("this watcher is too slow: it fell more than " + MAX_LAG_BYTES + " bytes behind");
            }
        }
        long number = last.version.number() + bytes + ENTRY_OVERHEAD_BYTES;
        Entry entry = new Entry(rows, freshness, new TableVersion(last.version.runId(), number));
        last.next = entry;
        last = entry;
        watches.forEach(Watch::wake);
    }
}
