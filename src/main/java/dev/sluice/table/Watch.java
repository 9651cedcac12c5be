package dev.sluice.table;

import dev.sluice.message.Json;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.TableEvent;
import dev.sluice.message.TableEvent.Kind;
import dev.sluice.store.Rows.Row;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A snapshot of a table, and then each of its changes once. One thread at a time may read, and any may close it. */
public final class Watch implements AutoCloseable {
    private final Table table;
    private final Range range;
    private final Cursor snapshot;
    private final Freshness freshnessAtStart;
    private final Queue<Difference> rebuilds = new ConcurrentLinkedQueue<>();

    /** The link that is being read. Null once the watch is over, which lets the chain go. */
    private final AtomicReference<Changes.@Nullable Link> link;

    private final AtomicInteger idleLooks = new AtomicInteger();
    private volatile boolean ready;
    private volatile @Nullable String dropReason;
    private volatile Runnable onChange = () -> {};

    // Owned by the reader.
    private long rowsLeft;
    private int nextRow;
    private @Nullable Difference difference;

    Watch(Table table, Range range, Cursor snapshot, long maxRows, Changes.Link start) {
        this.table = table;
        this.range = range;
        this.snapshot = snapshot;
        this.freshnessAtStart = table.freshness();
        this.rowsLeft = maxRows;
        this.link = new AtomicReference<>(start);
        this.nextRow = start.rows.size();
    }

    /** The action must not block. */
    public void onChange(Runnable action) {
        onChange = action;
    }

    /** The next event, or null if there is none for now. None follows {@link Kind#DROPPED}. */
    public @Nullable TableEvent next() {
        idleLooks.set(0);
        TableEvent event = ready ? nextChange() : nextOfSnapshot();
        // A drop cuts the cursors short, so what they gave last counts for nothing.
        return dropReason == null ? event : TableEvent.of(Kind.DROPPED, new Json().put("reason", dropReason));
    }

    /** Drops a watch that holds a snapshot and has not been read for so many calls. A snapshot keeps all deleted data on disk. */
    public void dropIfStalled(int looks) {
        if (idleLooks.incrementAndGet() > looks && (!ready || !rebuilds.isEmpty())) {
            drop("this watcher is too slow: it stopped reading its snapshot");
        }
    }

    /** The version up to which all has been read, when {@link #next} has just given null. */
    public Json version() {
        Changes.Link at = link.get();
        return at == null ? new Json() : table.changes.versionAt(at);
    }

    private TableEvent nextOfSnapshot() {
        StoredMessage row = rowsLeft-- > 0 ? snapshot.next() : null;
        if (row != null) {
            return TableEvent.of(Kind.ROW, row);
        }
        snapshot.close();
        ready = true;
        return TableEvent.of(Kind.READY, freshnessAtStart.addTo(new Json()));
    }

    private @Nullable TableEvent nextChange() {
        for (Changes.Link at = link.get(); at != null; at = link.get()) {
            TableEvent event = difference == null ? nextRowOf(at) : difference.next();
            if (event != null) {
                return event;
            }
            if (difference != null) {
                rebuilds.poll();
                difference = null;
            }
            Changes.Link next = at.next;
            if (next == null || !link.compareAndSet(at, next)) {
                break;
            }
            nextRow = 0;
            if (next.freshness != null) {
                return TableEvent.of(Kind.STATE, next.freshness.addTo(new Json()));
            }
            difference = next.rows.isEmpty() ? rebuilds.peek() : null;
        }
        return null;
    }

    private @Nullable TableEvent nextRowOf(Changes.Link at) {
        while (nextRow < at.rows.size()) {
            Row row = at.rows.get(nextRow++);
            if (range.contains(Key.of(row.message()).bytes)) {
                return TableEvent.of(row.isTombstone() ? Kind.DELETE : Kind.PUT, row.message());
            }
        }
        return null;
    }

    long readBytes() {
        Changes.Link at = link.get();
        return at == null ? 0 : at.totalBytes;
    }

    void expectRebuild(Generation before, Generation after) {
        rebuilds.add(new Difference(before.cursor(range), after.cursor(range)));
    }

    void wake() {
        onChange.run();
    }

    void drop(String reason) {
        dropReason = reason;
        close();
        wake();
    }

    @Override
    public void close() {
        synchronized (table) {
            table.changes.remove(this);
        }
        link.set(null);
        snapshot.close();
        rebuilds.forEach(Difference::close);
    }
}
