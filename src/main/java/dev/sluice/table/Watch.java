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

/**
 * A snapshot of a table, followed by each change exactly once. One thread at a time may read. Any thread may close it.
 */
public final class Watch implements AutoCloseable {
    private final Consumer<Watch> onClose;
    private final KeyRange range;
    private final RowIterator snapshot;
    private final Freshness freshnessAtStart;
    private final Queue<RebuildDiff> rebuilds = new ConcurrentLinkedQueue<>();

    /** The entry that is being read. It is null after the watch has ended, so that the change log can be collected. */
    private final AtomicReference<ChangeLog.@Nullable Entry> current;

    private final AtomicInteger idleChecks = new AtomicInteger();
    private volatile TableVersion version;
    private volatile boolean ready;
    private volatile @Nullable String dropReason;
    private volatile Runnable onChange = () -> {};

    // Confined to the reading thread.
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

    /** Sets the action that runs when there is a new event. It must not block. */
    public void onChange(Runnable action) {
        onChange = action;
    }

    /** Returns the next event, or null if there is none yet. {@link WatchEvent.Dropped} is the last event. */
    public @Nullable WatchEvent next() {
        idleChecks.set(0);
        WatchEvent event = ready ? nextChange() : nextOfSnapshot();
        // Dropping closes the iterators early, so the event that was just read may be wrong.
        String reason = dropReason;
        return reason == null ? event : new WatchEvent.Dropped(reason);
    }

    /**
     * Drops the watch if it has an open snapshot and was not read during this many calls. An open snapshot keeps all
     * deleted data on disk.
     */
    public void dropIfStalled(int maxIdleChecks) {
        if (idleChecks.incrementAndGet() > maxIdleChecks && (!ready || !rebuilds.isEmpty())) {
            drop("this watcher is too slow: it stopped reading its snapshot");
        }
    }

    /** Returns the version that has been read completely, provided that {@link #next} has just returned null. */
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
