package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.store.Rows;
import dev.sluice.store.Rows.Row;
import java.util.NavigableMap;
import org.jspecify.annotations.Nullable;

/** A table's rows as they were at one moment, in key order. Any thread may close it, and it is then at its end. */
final class Cursor implements AutoCloseable {
    private final NavigableMap<Key, Row> newer;
    private final Rows.Scan stored;
    private @Nullable Row nextStored;
    private @Nullable StoredMessage peeked;
    private boolean closed;

    Cursor(NavigableMap<Key, Row> newer, Rows.Scan stored) {
        this.newer = newer;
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
        Row old = nextStored != null ? nextStored : stored.next();
        int order = newer.isEmpty() ? 1 : old == null ? -1 : newer.firstKey().compareTo(Key.of(old.message()));
        nextStored = order < 0 ? old : null;
        return order > 0 ? old : newer.pollFirstEntry().getValue();
    }

    @Override
    public synchronized void close() {
        closed = true;
        newer.clear();
        stored.close();
    }
}
