package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.Store;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.log.Commit;
import dev.sluice.table.Freshness.Activity;
import dev.sluice.table.Freshness.State;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.TopicReader;
import dev.sluice.upstream.UpstreamException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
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
    private final Table table;
    private final TableMetadata metadata;
    private final IntSupplier newGeneration;
    private final Runnable clearDiscarded;
    private final Queue<CompletableFuture<Boolean>> refreshes = new ConcurrentLinkedQueue<>();
    private final Semaphore wakeUps = new Semaphore(0);
    private volatile @Nullable Thread thread;
    private volatile @Nullable TopicReader reader;
    private volatile @Nullable String outdatedBy;
    private volatile boolean stopped;

    // Owned by the thread.
    private long retryMillis = FIRST_RETRY_MILLIS;
    private boolean failureLogged;

    Mirror(Store store, Table table, IntSupplier newGeneration, Runnable clearDiscarded) {
        this.newGeneration = newGeneration;
        this.store = store;
        this.table = table;
        this.metadata = table.metadata;
        this.clearDiscarded = clearDiscarded;
        outdatedBy = metadata.damaged ? DAMAGED : null;
        reportBehind(false, null);
    }

    void start(ClusterContext context, TopicReader.Opener opener) {
        Thread fresh = TableExecutor.daemon(() -> run(context, opener));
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
        String reason = metadata.upstreamType.isEmpty() || metadata.upstreamType.equals(type)
                ? outdatedBy
                : "its cluster is of another type now";
        if (reason != null) {
            rebuild(reason);
        }
        synchronized (table) {
            metadata.upstreamType = type;
        }
        if (context.isPaused()) {
            retryMillis = POLL_MILLIS;
            wentOffline("its cluster is paused");
            return;
        }
        try (TopicReader open = opener.open(context, table.settings(), metadata.checkpoint)) {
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
        while (!stopped && outdatedBy == null && !context.isPaused()) {
            if (!seeking && (now() >= nextEndCheckAt || !refreshes.isEmpty())) {
                asked = List.copyOf(refreshes);
                open.findEnd();
                seeking = true;
                nextEndCheckAt = now()
                        + Math.min(
                                open.maxEndCheckIntervalMillis(),
                                table.settings().partitionsIntervalMillis());
                if (table.freshness().state() != State.LIVE) {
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
        synchronized (table) {
            checkRunning();
            table.apply(messages, bytes + (long) ROW_BYTES * messages.size());
            metadata.checkpoint = open.checkpoint();
            metadata.undecryptable += undecryptable;
            updateLiveAt();
        }
        save();
    }

    private void awaitRoom(long bytes) {
        boolean waited = false;
        while (bytes > 0 && !stopped) {
            try {
                store.update(commit -> commit.admitRows(bytes)).join();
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
        boolean complete;
        synchronized (table) {
            checkRunning();
            complete = !metadata.built || metadata.nextGeneration != 0;
            table.finishRebuild();
            metadata.built = true;
            metadata.checkpoint = open.checkpoint();
            metadata.liveAt = store.clock().now().wall();
        }
        if (complete) {
            save();
            clearDiscarded.run();
        }
        table.report(Freshness.LIVE);
        if (complete || failureLogged) {
            LOG.infof("Table %s is live", metadata.name);
        }
        failureLogged = false;
        retryMillis = FIRST_RETRY_MILLIS;
    }

    private void rebuild(String reason) {
        LOG.infof("Table %s is being rebuilt, since %s", metadata.name, reason);
        synchronized (table) {
            checkRunning();
            table.beginRebuild(newGeneration.getAsInt());
            metadata.checkpoint = new byte[0];
            metadata.undecryptable = 0;
            metadata.damaged = false;
            outdatedBy = null;
        }
        save();
        clearDiscarded.run();
    }

    private void wentOffline(@Nullable String reason) {
        if (stopped) {
            return;
        }
        boolean wasLive = table.freshness().state() == State.LIVE;
        reportBehind(false, reason);
        if (!failureLogged) {
            failureLogged = true;
            LOG.warnf("Table %s is not kept up to date: %s", metadata.name, reason);
        }
        if (wasLive) {
            var unused = store.update(this::save);
        }
    }

    private void reportBehind(boolean connected, @Nullable String error) {
        synchronized (table) {
            updateLiveAt();
            boolean rebuilding = metadata.nextGeneration != 0 || outdatedBy != null;
            table.report(
                    metadata.built
                            ? new Freshness(
                                    State.OFFLINE,
                                    metadata.liveAt,
                                    rebuilding ? Activity.REBUILDING : connected ? Activity.CATCHING_UP : null,
                                    error)
                            : new Freshness(State.LOADING, 0, null, error));
        }
    }

    /** The table must not change after {@link #stop} has submitted the final save. */
    private void checkRunning() {
        if (stopped) {
            throw new CancellationException();
        }
    }

    private void updateLiveAt() {
        if (table.freshness().state() == State.LIVE) {
            metadata.liveAt = store.clock().now().wall();
        }
    }

    private void save() {
        store.update(this::save).join();
    }

    private void save(Commit commit) {
        if (!stopped) {
            table.beginSave().accept(commit);
        }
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
    public void recover() {
        synchronized (table) {
            metadata.damaged = true;
            outdatedBy = DAMAGED;
        }
        var unused = store.update(this::save);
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
        synchronized (table) {
            updateLiveAt();
        }
        var unused = store.update(commit -> table.beginSave().accept(commit));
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
