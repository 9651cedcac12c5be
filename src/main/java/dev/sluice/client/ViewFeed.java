package dev.sluice.client;

import dev.sluice.message.Json;
import dev.sluice.message.TableEvent;
import dev.sluice.message.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The thread that watches a table for a view. When its watch ends, it takes a new snapshot, for as long as it takes. */
final class ViewFeed {
    private static final long RETRY_MILLIS = 200;
    private static final int MAX_FIRST_SNAPSHOTS = 5;

    /** A refresh that waits for the changes up to a version, or for a snapshot that was begun after it. */
    private record Waiter(Json version, long watches, CompletableFuture<@Nullable Void> done) {}

    private final AgentTable table;
    private final ViewRows<?, ?> rows;
    private final Thread thread = new Thread(this::run, "sluice-table-view");
    final CompletableFuture<@Nullable Void> loaded = new CompletableFuture<>();

    // Guarded by this.
    private final List<Waiter> waiters = new ArrayList<>();
    private long watchesBegun;
    private long watchOfSnapshot;
    private Json version = new Json();

    private volatile boolean closed;

    // Owned by the thread.
    private int drops;

    ViewFeed(AgentTable table, ViewRows<?, ?> rows) {
        this.table = table;
        this.rows = rows;
    }

    void start() {
        thread.setDaemon(true);
        thread.start();
    }

    boolean isOwnThread() {
        return Thread.currentThread().equals(thread);
    }

    synchronized CompletableFuture<@Nullable Void> reach(Json wanted) {
        Waiter waiter = new Waiter(wanted, watchesBegun, new CompletableFuture<>());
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
                    boolean overdue = !loaded.isDone()
                            && TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startedAt) >= table.timeoutMillis();
                    if (overdue || !AgentHttp.isPassing(e)) {
                        loaded.completeExceptionally(e);
                        takeWaiters(waiter -> true).forEach(waiter -> waiter.done.completeExceptionally(e));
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
            watch = ++watchesBegun;
        }
        Frames events = new Frames(table.http(), table.path() + "/keys?watch", null);
        try {
            rows.beginSnapshot();
            for (TableEvent event = events.next(Wire::decodeEvent); !closed; event = events.next(Wire::decodeEvent)) {
                if (event.kind() == TableEvent.Kind.DROPPED) {
                    dropped(event.facts().text("reason"));
                    return;
                }
                apply(event, watch);
            }
        } finally {
            events.close();
        }
    }

    private void dropped(String reason) {
        if (++drops >= MAX_FIRST_SNAPSHOTS) {
            loaded.completeExceptionally(new SluiceException(
                    "the table changes faster than a view can load it (" + reason + "); read it directly", null));
        }
    }

    private void apply(TableEvent event, long watch) {
        switch (event.kind()) {
            case ROW, PUT -> rows.put(Objects.requireNonNull(event.row()));
            case DELETE -> rows.delete(TableMessage.keyOf(Objects.requireNonNull(event.row())));
            case READY -> {
                rows.endSnapshot();
                reached(watch, new Json());
                loaded.complete(null);
            }
            case VERSION -> reached(watch, event.facts());
            case STATE, DROPPED -> {}
        }
    }

    private void reached(long watch, Json now) {
        synchronized (this) {
            watchOfSnapshot = watch;
            version = now;
        }
        takeWaiters(this::isReached).forEach(waiter -> waiter.done.complete(null));
    }

    private boolean isReached(Waiter waiter) {
        return watchOfSnapshot > waiter.watches
                || (version.number("run") == waiter.version.number("run")
                        && version.number("version") >= waiter.version.number("version"));
    }

    private synchronized List<Waiter> takeWaiters(Predicate<Waiter> which) {
        List<Waiter> taken = waiters.stream().filter(which).toList();
        waiters.removeAll(taken);
        return taken;
    }

    void close() {
        closed = true;
        loaded.completeExceptionally(closedFailure());
        takeWaiters(waiter -> true).forEach(waiter -> waiter.done.completeExceptionally(closedFailure()));
    }

    private static SluiceException closedFailure() {
        return new SluiceException("the view is closed", null);
    }
}
