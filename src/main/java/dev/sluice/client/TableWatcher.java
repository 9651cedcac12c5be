package dev.sluice.client;

import dev.sluice.message.internal.TableEvent;
import dev.sluice.message.internal.WireFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The thread that watches a table for a view. Whenever the watch ends, the thread starts another, with a new snapshot,
 * until the view is closed.
 */
final class TableWatcher {
    private static final long RETRY_MILLIS = 200;
    private static final int MAX_LOAD_ATTEMPTS = 5;

    /**
     * A refresh that waits for the changes up to a version, or for the snapshot of a watch that started after the
     * refresh.
     */
    private record Waiter(TableVersion version, long lastStartedWatch, CompletableFuture<@Nullable Void> done) {}

    private final AgentTable table;
    private final String conditions;
    private final TableViewState<?, ?> state;
    private final Thread thread = new Thread(this::run, "sluice-table-view");
    final CompletableFuture<@Nullable Void> loaded = new CompletableFuture<>();

    // Guarded by this.
    private final List<Waiter> waiters = new ArrayList<>();
    private long lastStartedWatch;
    private long lastLoadedWatch;
    private TableVersion version = TableVersion.UNKNOWN;

    private volatile boolean closed;

    // Used only by the watcher's thread.
    private int droppedWatches;

    /** @param conditions the view's {@link Where#parameter}s */
    TableWatcher(AgentTable table, String conditions, TableViewState<?, ?> state) {
        this.conditions = conditions;
        this.table = table;
        this.state = state;
    }

    void start() {
        thread.setDaemon(true);
        thread.start();
    }

    boolean isOwnThread() {
        return Thread.currentThread().equals(thread);
    }

    synchronized CompletableFuture<@Nullable Void> whenReached(TableVersion wanted) {
        Waiter waiter = new Waiter(wanted, lastStartedWatch, new CompletableFuture<>());
        if (closed) {
            waiter.done.completeExceptionally(closedFailure());
        } else if (isReached(waiter)) {
            waiter.done.complete(null);
        } else {
            waiters.add(waiter);
        }
        return waiter.done;
    }

    private void run() {
        long startedAt = System.nanoTime();
        try {
            while (!closed) {
                try {
                    watch();
                } catch (SluiceException e) {
                    boolean overdue = !loaded.isDone() && Retry.millisSince(startedAt) >= table.timeoutMillis();
                    if (overdue || !Retry.isRetriable(e)) {
                        failWaiters(e);
                    }
                }
                Thread.sleep(RETRY_MILLIS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            close();
        }
    }

    private void watch() throws SluiceException {
        long watch;
        synchronized (this) {
            watch = ++lastStartedWatch;
        }
        FrameReader events = new FrameReader(table.http(), table.path() + "/keys?watch" + conditions, null);
        try {
            state.beginSnapshot();
            for (TableEvent event = events.next(WireFormat::decodeEvent);
                    !closed;
                    event = events.next(WireFormat::decodeEvent)) {
                if (event.kind() == TableEvent.Kind.DROPPED) {
                    onDropped(event.details().text("reason"));
                    return;
                }
                apply(event, watch);
            }
        } finally {
            events.close();
        }
    }

    private void onDropped(String reason) {
        if (++droppedWatches >= MAX_LOAD_ATTEMPTS) {
            loaded.completeExceptionally(new SluiceException(
                    "the table changes faster than a view can load it (" + reason + "); read it directly", null));
        }
    }

    private void apply(TableEvent event, long watch) {
        switch (event.kind()) {
            case ROW, PUT -> state.put(Objects.requireNonNull(event.row()));
            case DELETE -> state.delete(TableMessage.keyOf(Objects.requireNonNull(event.row())));
            case READY -> {
                state.endSnapshot();
                onProgress(watch, TableVersion.UNKNOWN);
                loaded.complete(null);
            }
            case VERSION -> onProgress(watch, TableVersion.of(event.details()));
            case STATE, DROPPED, PAGE -> {}
        }
    }

    private void onProgress(long watch, TableVersion reached) {
        synchronized (this) {
            lastLoadedWatch = watch;
            version = reached;
        }
        takeWaiters(this::isReached).forEach(waiter -> waiter.done.complete(null));
    }

    private boolean isReached(Waiter waiter) {
        return lastLoadedWatch > waiter.lastStartedWatch || version.includes(waiter.version);
    }

    private synchronized List<Waiter> takeWaiters(Predicate<Waiter> which) {
        List<Waiter> taken = waiters.stream().filter(which).toList();
        waiters.removeAll(taken);
        return taken;
    }

    void close() {
        closed = true;
        failWaiters(closedFailure());
    }

    /** Fails the first load, if it is still in progress, and every waiting refresh. */
    private void failWaiters(SluiceException failure) {
        loaded.completeExceptionally(failure);
        takeWaiters(waiter -> true).forEach(waiter -> waiter.done.completeExceptionally(failure));
    }

    private static SluiceException closedFailure() {
        return new SluiceException("the view is closed", null);
    }
}
