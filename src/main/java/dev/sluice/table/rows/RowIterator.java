package dev.sluice.table.rows;

import dev.sluice.store.state.KeySort;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowScan;
import dev.sluice.table.query.Filter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Iterates in key order over those rows of a snapshot that match a filter. Any thread may close it, which ends the
 * iteration.
 */
public final class RowIterator implements AutoCloseable {
    public static final Comparator<Row> BY_KEY = (a, b) -> Arrays.compareUnsigned(a.key(), b.key());

    /** How much is read from the disk between two calls of {@link #pause}, which takes about ten milliseconds. */
    private static final long STEP_BYTES = 4 << 20;

    /** The unsaved rows. They are sorted at the first read, because the constructor may run under the table's lock. */
    private List<Row> newer;

    private final RowScan stored;
    private final Filter filter;
    private boolean sorted;
    private int nextNewer;
    private @Nullable Row match;
    private byte @Nullable [] lastKey;
    private long stepEnd = STEP_BYTES;
    private boolean closed;

    /** @param newer the unsaved rows. If two have the same key, the first one wins. */
    RowIterator(List<Row> newer, RowScan stored, Filter filter) {
        this.newer = newer;
        this.stored = stored;
        this.filter = filter;
    }

    /** Returns the unsaved rows that this iterator keeps in memory. */
    public synchronized List<Row> unsavedRows() {
        return newer;
    }

    /** Returns the next row, or null at the end. It may take any time, unless {@link #seek} has just returned true. */
    public synchronized @Nullable Row next() {
        Row row = peek();
        if (row != null) {
            match = null;
            skipKeyOf(row);
        }
        return row;
    }

    public synchronized @Nullable Row peek() {
        seekWithin(Long.MAX_VALUE);
        return match;
    }

    /**
     * Looks for the next row or the end. Returns false if the current step has read all it may, and must end in a
     * pause.
     */
    public synchronized boolean seek() {
        return seekWithin(stepEnd);
    }

    /** Makes the current step last less than a millisecond. */
    public synchronized void shortenStep() {
        stepEnd = stored.readBytes() + STEP_BYTES / 16;
    }

    private boolean seekWithin(long maxReadBytes) {
        while (!closed && match == null) {
            if (stored.readBytes() >= maxReadBytes && stored.needsRead()) {
                return false;
            }
            Row row = first();
            if (row == null) {
                close();
            } else if (filter.matches(row)) {
                match = row;
            } else {
                skipKeyOf(row);
            }
        }
        return true;
    }

    /**
     * Returns the last key that was returned or passed over. There is one whenever {@link #seek} has returned false.
     */
    public synchronized byte[] lastKey() {
        return Objects.requireNonNull(lastKey);
    }

    private @Nullable Row first() {
        if (!sorted) {
            KeySort.sort(newer, Row::key);
            sorted = true;
        }
        Row old = stored.peek();
        Row fresh = nextNewer < newer.size() ? newer.get(nextNewer) : null;
        return fresh != null && (old == null || BY_KEY.compare(fresh, old) <= 0) ? fresh : old;
    }

    private void skipKeyOf(Row row) {
        lastKey = row.key();
        while (nextNewer < newer.size() && Arrays.equals(newer.get(nextNewer).key(), row.key())) {
            nextNewer++;
        }
        Row old = stored.peek();
        if (old != null && Arrays.equals(old.key(), row.key())) {
            var unused = stored.next();
        }
    }

    /** Ends a step, and frees the rows that were read ahead from the disk. The iteration can continue. */
    public synchronized void pause() {
        match = null;
        stored.pause();
        stepEnd = stored.readBytes() + STEP_BYTES;
    }

    @Override
    public synchronized void close() {
        closed = true;
        match = null;
        newer = List.of();
        stored.close();
    }
}
