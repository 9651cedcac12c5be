package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.runtime.Threads;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.Store;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.table.Freshness.State;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.UpstreamException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The thread that keeps a table up to date with an upstream topic. */
final class Mirror implements TableUpdater {
    private static final Logger LOG = Logger.getLogger(Mirror.class);
    private static final long FIRST_RETRY_MILLIS = 100;
    private static final long MAX_RETRY_MILLIS = 5_000;
    private static final long POLL_MILLIS = 500;
    private static final int ROW_BYTES = 384;
    private static final String DAMAGED = "the store has lost some of its rows";

    private final Store store;
    private final TableState state;
    private final TableCatalog catalog;
    private final Queue<CompletableFuture<Boolean>> refreshes = new ConcurrentLinkedQueue<>();
    private final Semaphore wakeUps = new Semaphore(0);
    private volatile @Nullable Thread thread;
    private volatile @Nullable TopicReader reader;
    private volatile @Nullable String outdatedBy;
    private volatile boolean stopped;

    // Owned by the thread.
    private long retryMillis = FIRST_RETRY_MILLIS;
    private boolean failureLogged;

    Mirror(Store store, TableState state, TableCatalog catalog) {
        this.store = store;
        this.state = state;
        this.catalog = catalog;
        reportBehind(false, null);
    }

    void start(ClusterContext context, TopicReader.Opener opener) {
        Thread fresh = Threads.daemon("sluice-mirror", () -> run(context, opener));
        thread = fresh;
        fresh.start();
    }

    private void run(ClusterContext context, TopicReader.Opener opener) {
        while (!stopped) {
            try {
                connect(context, opener);
            } catch (RuntimeException | OutOfMemoryError e) {
                // The store has failed, or a checkpoint is unreadable. The device may be unattended, so keep retrying.
                wentOffline(Throwables.rootMessage(e));
            }
            pause(retryMillis / 2 + ThreadLocalRandom.current().nextLong(retryMillis / 2));
            retryMillis = Math.min(MAX_RETRY_MILLIS, 2 * retryMillis);
        }
    }

    private void connect(ClusterContext context, TopicReader.Opener opener) {
        String type = context.settings().type();
        String earlierType = state.mirrorProgress().upstreamType();
        String reason = earlierType.isEmpty() || earlierType.equals(type)
                ? rebuildReason()
                : "its cluster is of another type now";
        if (reason != null) {
            rebuild(reason);
        }
        state.setUpstreamType(type);
        if (context.isPaused()) {
            retryMillis = POLL_MILLIS;
            wentOffline("its cluster is paused");
            return;
        }
        try (TopicReader open =
                opener.open(context, state.settings(), state.mirrorProgress().checkpoint())) {
            reader = open;
            try {
                follow(context, open);
            } catch (TopicReader.CheckpointOutdatedException e) {
                outdatedBy = e.getMessage();
                reportBehind(true, null);
            } catch (Exception | LinkageError e) {
                wentOffline(Throwables.causes(e)
                        .filter(UpstreamException.class::isInstance)
                        .findFirst()
                        .orElseGet(() -> open.translate(e))
                        .getMessage());
            }
        }
    }

    private void follow(ClusterContext context, TopicReader open) throws Exception {
        ReceiveMonitor link = new ReceiveMonitor(context, open, this::now);
        List<CompletableFuture<Boolean>> asked = List.of();
        boolean seeking = false;
        long nextEndCheckAt = now();
        while (!stopped && rebuildReason() == null && !context.isPaused()) {
            if (!seeking && (now() >= nextEndCheckAt || !refreshes.isEmpty())) {
                asked = List.copyOf(refreshes);
                open.findEnd();
                seeking = true;
                nextEndCheckAt = now()
                        + Math.min(
                                open.maxEndCheckIntervalMillis(),
                                state.settings().partitionsIntervalMillis());
                if (state.freshness().state() != State.LIVE) {
                    reportBehind(true, null);
                }
            }
            if (seeking && open.isAtEnd()) {
                seeking = false;
                caughtUp(open);
                asked.forEach(refresh -> refresh.complete(true));
            } else {
                store(open, link.poll());
                for (long until = now() + link.waitMillis(); now() < until && !stopped; ) {
                    pause(until - now());
                }
            }
        }
    }

    /** The rows and the checkpoint change together, in memory and then on disk. */
    private void store(TopicReader open, List<StoredMessage> messages) {
        long undecryptable = open.takeUndecryptable();
        if (messages.isEmpty() && undecryptable == 0) {
            return;
        }
        long bytes = messages.stream().mapToLong(StoredMessage::size).sum();
        awaitRoom(bytes);
        state.applyUpstream(messages, bytes + (long) ROW_BYTES * messages.size(), open.checkpoint(), undecryptable);
        state.save().join();
    }

    private void awaitRoom(long bytes) {
        boolean waited = false;
        while (bytes > 0 && !stopped) {
            try {
                store.update(commit -> store.admitRows(commit, bytes)).join();
                break;
            } catch (CompletionException e) {
                if (!(e.getCause() instanceof RefusedException)) {
                    throw e;
                }
                waited = true;
                wentOffline("the store is full");
                pause(POLL_MILLIS);
            }
        }
        if (waited) {
            reportBehind(true, null);
        }
    }

    private void caughtUp(TopicReader open) {
        boolean complete = state.reachEnd(open.checkpoint());
        if (complete) {
            state.save().join();
            catalog.deleteDiscardedRows();
        }
        state.report(Freshness.LIVE);
        if (complete || failureLogged) {
            LOG.infof("Table %s is live", state.settings().name());
        }
        failureLogged = false;
        retryMillis = FIRST_RETRY_MILLIS;
    }

    private void rebuild(String reason) {
        LOG.infof("Table %s is being rebuilt, since %s", state.settings().name(), reason);
        state.beginRebuild(catalog.newGeneration());
        outdatedBy = null;
        state.save().join();
        catalog.deleteDiscardedRows();
    }

    private @Nullable String rebuildReason() {
        return state.isDamaged() ? DAMAGED : outdatedBy;
    }

    private void wentOffline(@Nullable String reason) {
        if (stopped) {
            return;
        }
        boolean wasLive = state.freshness().state() == State.LIVE;
        reportBehind(false, reason);
        if (!failureLogged) {
            failureLogged = true;
            LOG.warnf("Table %s is not kept up to date: %s", state.settings().name(), reason);
        }
        if (wasLive) {
            var unused = state.save();
        }
    }

    private void reportBehind(boolean connected, @Nullable String error) {
        state.reportBehind(connected, rebuildReason() != null, error);
    }

    @Override
    public CompletableFuture<?> refresh() {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        refreshes.add(done);
        var unused = done.whenComplete((result, error) -> refreshes.removeIf(CompletableFuture::isDone));
        wake();
        return done;
    }

    @Override
    public void onRowsLost() {
        wake();
    }

    @Override
    public void stop() {
        stopped = true;
        refreshes.forEach(refresh -> refresh.completeExceptionally(new TableConflictException("the table is closed")));
        Thread running = thread;
        if (running != null) {
            running.interrupt();
        }
    }

    private void wake() {
        wakeUps.release();
        TopicReader open = reader;
        if (open != null) {
            open.wake();
        }
    }

    private void pause(long millis) {
        try {
            var unused = wakeUps.tryAcquire(millis, TimeUnit.MILLISECONDS);
            wakeUps.drainPermits();
        } catch (InterruptedException e) {
            stopped = true;
        }
    }

    private long now() {
        return store.clock().now().elapsed();
    }
}
