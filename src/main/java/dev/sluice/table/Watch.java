package dev.sluice.table;

import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.table.query.Filter;
import dev.sluice.table.rows.Generation;
import dev.sluice.table.rows.RowIterator;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot of a table, followed by each change exactly once. With a filter, a row that starts to match is put, and
 * one that ceases to match is deleted. One thread at a time may read. Any thread may close it.
 */
public final class Watch implements AutoCloseable {
    private final ChangeLog log;
    private final KeyRange range;
    private final Filter filter;
    private final RowIterator snapshot;
    private final Freshness freshnessAtStart;
    private final Queue<RebuildDiff> rebuilds = new ConcurrentLinkedQueue<>();

    /** The place of the change that is being read, or null after the watch has ended. Only the change log sets it. */
    volatile ChangeLog.@Nullable Slot slot;

    private final AtomicInteger idleChecks = new AtomicInteger();
    private volatile long pausedAtNanos = System.nanoTime();
    private volatile boolean ready;
    private volatile @Nullable String dropReason;
    private volatile Runnable onChange = () -> {};

    // Confined to the reading thread.
    private TableVersion version;
    private long rowsLeft;
    private int nextRow;

    Watch(
            ChangeLog log,
            KeyRange range,
            Filter filter,
            RowIterator snapshot,
            long maxRows,
            Freshness freshness,
            ChangeLog.Slot start) {
        this.log = log;
        this.version = log.versionAt(start);
        this.range = range;
        this.filter = filter;
        this.snapshot = snapshot;
        this.freshnessAtStart = freshness;
        this.rowsLeft = maxRows;
        this.slot = start;
    }

    /** Sets the action that runs when there is a new event. It must not block. */
    public void onChange(Runnable action) {
        onChange = action;
    }

    /** Returns the next event, or null if there is none yet. {@link WatchEvent.Dropped} is the last event. */
    public @Nullable WatchEvent next() {
        WatchEvent event = ready ? nextChange() : nextOfSnapshot();
        // Dropping closes the iterators early, so the event that was just read may be wrong.
        String reason = dropReason;
        return reason == null ? event : new WatchEvent.Dropped(reason);
    }

    /** Ends a series of reads, and frees the rows that were read ahead, because the client may now stall. */
    public void pause() {
        idleChecks.set(0);
        pausedAtNanos = System.nanoTime();
        snapshot.pause();
        rebuilds.forEach(RebuildDiff::pause);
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
        if (rowsLeft > 0 && !snapshot.seek()) {
            return new WatchEvent.Searching();
        }
        Row row = rowsLeft-- > 0 ? snapshot.next() : null;
        if (row != null) {
            return new WatchEvent.RowEvent(Kind.ROW, row);
        }
        snapshot.close();
        log.releaseSnapshot(this);
        ready = true;
        return new WatchEvent.Ready(freshnessAtStart);
    }

    private @Nullable WatchEvent nextChange() {
        for (ChangeLog.Change change = pendingChange(); change != null; change = pendingChange()) {
            Freshness freshness = change.freshness();
            if (freshness != null) {
                movePast(change);
                return new WatchEvent.FreshnessChanged(freshness);
            }
            WatchEvent event = change.rows().isEmpty() ? nextOfRebuild() : nextRowOf(change);
            if (event == null || (nextRow > 0 && nextRow == change.rows().size())) {
                movePast(change);
            }
            if (event != null) {
                return event;
            }
        }
        return null;
    }

    private ChangeLog.@Nullable Change pendingChange() {
        ChangeLog.Slot current = slot;
        return current == null ? null : current.change;
    }

    private void movePast(ChangeLog.Change change) {
        log.move(this, change.next());
        version = log.versionAt(change.next());
        nextRow = 0;
    }

    private @Nullable WatchEvent nextOfRebuild() {
        WatchEvent event = rebuilds.element().next();
        if (event == null) {
            rebuilds.remove();
        }
        return event;
    }

    private @Nullable WatchEvent nextRowOf(ChangeLog.Change change) {
        while (nextRow < change.rows().size()) {
            Row replaced = hasFilter() ? change.replaced().get(nextRow) : null;
            Row row = change.rows().get(nextRow++);
            if (!range.contains(row.key())) {
                continue;
            }
            if (filter.matches(row)) {
                return new WatchEvent.RowEvent(Kind.PUT, row);
            }
            if (!hasFilter() || (replaced != null && filter.matches(replaced))) {
                return new WatchEvent.RowEvent(Kind.DELETE, row.isTombstone() ? row : row.deleted());
            }
        }
        return null;
    }

    public boolean hasFilter() {
        return !filter.isEmpty();
    }

    boolean isReady() {
        return ready;
    }

    /** Returns for how long the watch has had something to read, and has not read. */
    long idleNanos(long now) {
        ChangeLog.Change change = pendingChange();
        return Math.min(now - pausedAtNanos, ready && change != null ? now - change.addedAtNanos() : Long.MAX_VALUE);
    }

    long heldBytes() {
        return log.heldBytes(this);
    }

    void expectRebuild(Generation before, Generation after) {
        RebuildDiff diff = new RebuildDiff(before.iterator(range, filter), after.iterator(range, filter));
        rebuilds.add(diff);
        if (slot == null) {
            diff.close();
        }
    }

    void wake() {
        onChange.run();
    }

    void drop(String reason) {
        detach(reason);
        finishDrop();
    }

    /** The part of dropping that frees the watch's share of the change log, and never waits for the disk. */
    void detach(String reason) {
        dropReason = reason;
        log.move(this, null);
    }

    void finishDrop() {
        close();
        wake();
    }

    @Override
    public void close() {
        log.move(this, null);
        snapshot.close();
        rebuilds.forEach(RebuildDiff::close);
    }
}
