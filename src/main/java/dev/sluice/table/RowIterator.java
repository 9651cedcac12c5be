package dev.sluice.table;

import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowStore;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Iterates over a snapshot of a table's rows in key order. Any thread may close it, which ends the iteration. */
final class RowIterator implements AutoCloseable {
    static final Comparator<Row> BY_KEY = (a, b) -> Arrays.compareUnsigned(a.key(), b.key());

    /** The unsaved rows. They are sorted at the first read, because the constructor runs under the table's lock. */
    private List<Row> newer;

    private final RowStore.Scan stored;
    private boolean sorted;
    private int nextNewer;
    private boolean closed;

    /** @param newer the unsaved rows. If two have the same key, the first one wins. */
    RowIterator(List<Row> newer, RowStore.Scan stored) {
        this.newer = newer;
        this.stored = stored;
    }

    /** Returns the unsaved rows that this iterator keeps in memory. */
    synchronized List<Row> unsavedRows() {
        return newer;
    }

    synchronized @Nullable Row next() {
        Row row = peek();
        if (row != null) {
            skipKeyOf(row);
        }
        return row;
    }

    synchronized @Nullable Row peek() {
        while (!closed) {
            Row row = first();
            if (row == null) {
                close();
            } else if (row.isTombstone()) {
                skipKeyOf(row);
            } else {
                return row;
            }
        }
        return null;
    }

    private @Nullable Row first() {
        if (!sorted) {
            newer.sort(BY_KEY);
            sorted = true;
        }
        Row old = stored.peek();
        Row fresh = nextNewer < newer.size() ? newer.get(nextNewer) : null;
        return fresh != null && (old == null || BY_KEY.compare(fresh, old) <= 0) ? fresh : old;
    }

    private void skipKeyOf(Row row) {
        while (nextNewer < newer.size() && Arrays.equals(newer.get(nextNewer).key(), row.key())) {
            nextNewer++;
        }
        Row old = stored.peek();
        if (old != null && Arrays.equals(old.key(), row.key())) {
            var unused = stored.next();
        }
    }

    /** Frees the rows that were read ahead from the disk. The iteration can continue. */
    synchronized void pause() {
        stored.pause();
    }

    @Override
    public synchronized void close() {
        closed = true;
        newer = List.of();
        stored.close();
    }
}
