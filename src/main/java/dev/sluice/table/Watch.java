package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.TableEvent;
import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.store.state.RowStore.Row;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A snapshot of a table, and then each of its changes once. One thread at a time may read, and any may close it. */
public final class Watch implements AutoCloseable {
    private final Table table;
    private final KeyRange range;
    private final RowIterator snapshot;
    private final Freshness freshnessAtStart;
    private final Queue<RebuildDiff> rebuilds = new ConcurrentLinkedQueue<>();

    /** The link that is being read. Null once the watch is over, which lets the chain go. */
    private final AtomicReference<ChangeLog.@Nullable Entry> current;

    private final AtomicInteger idleChecks = new AtomicInteger();
    private volatile boolean ready;
    private volatile @Nullable String dropReason;
    private volatile Runnable onChange = () -> {};

    // Owned by the reader.
    private long rowsLeft;
    private int nextRow;
    private @Nullable RebuildDiff diff;

    Watch(Table table, KeyRange range, RowIterator snapshot, long maxRows, ChangeLog.Entry start) {
        this.table = table;
        this.range = range;
        this.snapshot = snapshot;
        this.freshnessAtStart = table.freshness();
        this.rowsLeft = maxRows;
        this.current = new AtomicReference<>(start);
        this.nextRow = start.rows.size();
    }

    /** The action must not block. */
    public void onChange(Runnable action) {
        onChange = action;
    }

    /** The next event, or null if there is none for now. None follows {@link Kind#DROPPED}. */
    public @Nullable TableEvent next() {
        idleChecks.set(0);
        TableEvent event = ready ? nextChange() : nextOfSnapshot();
        // A drop cuts the cursors short, so what they gave last counts for nothing.
        return dropReason == null ? event : TableEvent.of(Kind.DROPPED, new Json().put("reason", dropReason));
    }

    /** Drops a watch that holds a snapshot and has not been read for so many calls. A snapshot keeps all deleted data on disk. */
    public void dropIfStalled(int maxIdleChecks) {
        if (idleChecks.incrementAndGet() > maxIdleChecks && (!ready || !rebuilds.isEmpty())) {
            drop("this watcher is too slow: it stopped reading its snapshot");
        }
    }

    /** The version up to which all has been read, when {@link #next} has just given null. */
    public Json version() {
        ChangeLog.Entry entry = current.get();
        return entry == null ? new Json() : table.changeLog.versionAt(entry);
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
        for (ChangeLog.Entry entry = current.get(); entry != null; entry = current.get()) {
            TableEvent event = diff == null ? nextRowOf(entry) : diff.next();
            if (event != null) {
                return event;
            }
            if (diff != null) {
                rebuilds.poll();
                diff = null;
            }
            ChangeLog.Entry next = entry.next;
            if (next == null || !current.compareAndSet(entry, next)) {
                break;
            }
            nextRow = 0;
            if (next.freshness != null) {
                return TableEvent.of(Kind.STATE, next.freshness.addTo(new Json()));
            }
            diff = next.rows.isEmpty() ? rebuilds.peek() : null;
        }
        return null;
    }

    private @Nullable TableEvent nextRowOf(ChangeLog.Entry entry) {
        while (nextRow < entry.rows.size()) {
            Row row = entry.rows.get(nextRow++);
            if (range.contains(RowKey.of(row.message()).bytes)) {
                return TableEvent.of(row.isTombstone() ? Kind.DELETE : Kind.PUT, row.message());
            }
        }
        return null;
    }

    long readBytes() {
        ChangeLog.Entry entry = current.get();
        return entry == null ? 0 : entry.totalBytes;
    }

    void expectRebuild(Generation before, Generation after) {
        rebuilds.add(new RebuildDiff(before.iterator(range), after.iterator(range)));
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
            table.changeLog.remove(this);
        }
        current.set(null);
        snapshot.close();
        rebuilds.forEach(RebuildDiff::close);
    }
}
