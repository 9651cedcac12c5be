package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.store.state.RowStore;
import dev.sluice.store.state.RowStore.Row;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Iterates over a snapshot of a table's rows in key order. Any thread may close it, which ends the iteration. */
final class RowIterator implements AutoCloseable {
    /** The unsaved rows. They are sorted at the first read, because the constructor runs under the table's lock. */
    private final List<Map.Entry<RowKey, Row>> unsorted;

    private final NavigableMap<RowKey, Row> newer = new TreeMap<>();
    private final RowStore.Scan stored;
    private @Nullable Row nextStored;
    private @Nullable StoredMessage peeked;
    private boolean closed;

    /** @param newer the unsaved rows. If two have the same key, the later one wins. */
    RowIterator(List<Map.Entry<RowKey, Row>> newer, RowStore.Scan stored) {
        this.unsorted = newer;
        this.stored = stored;
    }

    synchronized @Nullable StoredMessage next() {
        StoredMessage row = peek();
        peeked = null;
        return row;
    }

    synchronized @Nullable StoredMessage peek() {
        while (peeked == null && !closed) {
            Row row = merge();
            if (row == null) {
                close();
            } else if (!row.isTombstone()) {
                peeked = row.message();
            }
        }
        return peeked;
    }

    private @Nullable Row merge() {
        unsorted.forEach(row -> newer.put(row.getKey(), row.getValue()));
        unsorted.clear();
        Row old = nextStored != null ? nextStored : stored.next();
        int order = newer.isEmpty() ? 1 : old == null ? -1 : newer.firstKey().compareTo(RowKey.of(old.message()));
        nextStored = order < 0 ? old : null;
        return order > 0 ? old : newer.pollFirstEntry().getValue();
    }

    @Override
    public synchronized void close() {
        closed = true;
        unsorted.clear();
        newer.clear();
        stored.close();
    }
}
