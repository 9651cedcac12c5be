package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.RowStore.Row;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A snapshot of a table, and then each of its changes once. One thread at a time may read, and any may close it. */
public final class Watch implements AutoCloseable {
    private final Consumer<Watch> onClose;
    private final KeyRange range;
    private final RowIterator snapshot;
    private final Freshness freshnessAtStart;
    private final Queue<RebuildDiff> rebuilds = new ConcurrentLinkedQueue<>();

    /** The link that is being read. Null once the watch is over, which lets the chain go. */
    private final AtomicReference<ChangeLog.@Nullable Entry> current;

    private final AtomicInteger idleChecks = new AtomicInteger();
    private volatile TableVersion version;
    private volatile boolean ready;
    private volatile @Nullable String dropReason;
    private volatile Runnable onChange = () -> {};

    // Owned by the reader.
    private long rowsLeft;
    private int nextRow;
    private @Nullable RebuildDiff diff;

    Watch(
            KeyRange range,
            RowIterator snapshot,
            long maxRows,
            Freshness freshness,
            ChangeLog.Entry start,
            Consumer<Watch> onClose) {
        this.onClose = onClose;
        this.version = start.version;
        this.range = range;
        this.snapshot = snapshot;
        this.freshnessAtStart = freshness;
        this.rowsLeft = maxRows;
        this.current = new AtomicReference<>(start);
        this.nextRow = start.rows.size();
    }

    /** The action must not block. */
    public void onChange(Runnable action) {
        onChange = action;
    }

    /** The next event, or null if there is none for now. None follows {@link WatchEvent.Dropped}. */
    public @Nullable WatchEvent next() {
        idleChecks.set(0);
        WatchEvent event = ready ? nextChange() : nextOfSnapshot();
        // A drop cuts the cursors short, so what they gave last counts for nothing.
        String reason = dropReason;
        return reason == null ? event : new WatchEvent.Dropped(reason);
    }

    /**
     * Drops a watch that holds a snapshot and has not been read for so many calls. A snapshot keeps all deleted data on
     * disk.
     */
    public void dropIfStalled(int maxIdleChecks) {
        if (idleChecks.incrementAndGet() > maxIdleChecks && (!ready || !rebuilds.isEmpty())) {
            drop("this watcher is too slow: it stopped reading its snapshot");
        }
    }

    /** The version up to which all has been read, when {@link #next} has just given null. */
    public TableVersion version() {
        return version;
    }

    private WatchEvent nextOfSnapshot() {
        StoredMessage row = rowsLeft-- > 0 ? snapshot.next() : null;
        if (row != null) {
            return new WatchEvent.RowEvent(Kind.ROW, row);
        }
        snapshot.close();
        ready = true;
        return new WatchEvent.Ready(freshnessAtStart);
    }

    private @Nullable WatchEvent nextChange() {
        for (ChangeLog.Entry entry = current.get(); entry != null; entry = current.get()) {
            WatchEvent event = diff == null ? nextRowOf(entry) : diff.next();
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
            version = next.version;
            nextRow = 0;
            if (next.freshness != null) {
                return new WatchEvent.FreshnessChanged(next.freshness);
            }
            diff = next.rows.isEmpty() ? rebuilds.peek() : null;
        }
        return null;
    }

    private @Nullable WatchEvent nextRowOf(ChangeLog.Entry entry) {
        while (nextRow < entry.rows.size()) {
            Row row = entry.rows.get(nextRow++);
            if (range.contains(RowKey.of(row.message()).bytes)) {
                return new WatchEvent.RowEvent(row.isTombstone() ? Kind.DELETE : Kind.PUT, row.message());
            }
        }
        return null;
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
        onClose.accept(this);
        current.set(null);
        snapshot.close();
        rebuilds.forEach(RebuildDiff::close);
    }
}
