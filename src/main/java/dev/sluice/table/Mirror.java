package dev.sluice.table;

import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Threads;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.state.Row;
import dev.sluice.table.catalog.TableCatalog;
import dev.sluice.upstream.ChannelConfig;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.Connectors;
import dev.sluice.upstream.InboundPage;
import dev.sluice.upstream.MirrorSpec;
import dev.sluice.upstream.RefreshQueue;
import dev.sluice.upstream.RetryTimer;
import dev.sluice.upstream.UpstreamException;
import io.smallrye.mutiny.Uni;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The thread that keeps a table up to date with an upstream topic. It subscribes to the connector's pages from the
 * table's checkpoint, and subscribes again after any failure.
 */
final class Mirror implements TableUpdater {
    private static final Logger LOG = Logger.getLogger(Mirror.class);
    private static final long MAX_RETRY_MILLIS = 5_000;

    /** An attempt connects to a bootstrap server, and to a leader once for offsets and once for messages. */
    private static final int CONNECTIONS_PER_ATTEMPT = 3;

    private static final long PAUSED_POLL_MILLIS = 250;
    private static final long STORE_FULL_POLL_MILLIS = 500;

    private static final String DAMAGED = "the store has lost some of its rows";

    private final TableState state;
    private final TableCatalog catalog;
    private final RowQuota quota;
    private final LeftOverRows leftOverRows;
    private final RefreshQueue refreshes = new RefreshQueue();
    private final Semaphore wakeUps = new Semaphore(0);
    private volatile @Nullable Thread thread;

    private volatile boolean stopped;
    private final AtomicBoolean rebuildRequested = new AtomicBoolean();

    // Owned by the thread.
    private final RetryTimer retry = new RetryTimer(MAX_RETRY_MILLIS, CONNECTIONS_PER_ATTEMPT);
    private @Nullable CheckpointOutdatedException outdatedBy;
    private boolean failureLogged;

    /** Makes the connector find the topic's end, at which the left-over rows are reviewed. */
    private CompletableFuture<?> review = CompletableFuture.completedFuture(true);

    /** The size of the rows for which the store had no room, or 0. */
    private long refusedBytes;

    Mirror(Store store, TableState state, TableCatalog catalog) {

        this.state = state;
        this.catalog = catalog;
        this.quota = new RowQuota(store);
        this.leftOverRows = new LeftOverRows(store, state);
        reportBehind(false, null);
    }

    void start(ClusterContext context) {
        Thread fresh = Threads.vital("sluice-mirror", unused -> run(context));
        thread = fresh;
        fresh.start();
    }

    private void run(ClusterContext context) {
        Registration registration = context.onRetryNow(wakeUps::release);
        try (registration;
                TaskHealth health =
                        Supervisor.global().nonVital("Table " + state.settings().name())) {
            followUntilStopped(context, health);
        }
    }

    private void followUntilStopped(ClusterContext context, TaskHealth health) {
        while (!stopped) {
            UpstreamException.Scope scope = UpstreamException.Scope.LINK;
            try {
                rebuildIfNeeded(context.settings().type());
                String obstacle = context.whyMirrorsWait();
                if (obstacle != null) {
                    wentOffline(obstacle);
                    retry.succeeded();
                    sleep(PAUSED_POLL_MILLIS);
                    continue;
                }
                follow(context, health);
                if (refusedBytes > 0) {
                    awaitRoom(context);
                    continue;
                }
            } catch (CheckpointOutdatedException e) {
                outdatedBy = e;
                reportBehind(true, null);
            } catch (RuntimeException | OutOfMemoryError e) {
                // The device may be unattended, so keep retrying, whatever has failed.
                if (!stopped && UpstreamException.findIn(e).isEmpty() && !StoreException.isCauseOf(e)) {
                    health.failed(e);
                    failureLogged = true;
                }
                wentOffline(Throwables.rootMessage(e));
                scope = UpstreamException.scopeOf(e);
            }
            long now = context.now().elapsed();
            retry.failed(scope, now, ThreadLocalRandom.current());
            sleep(retry.retryAt() - now);
        }
    }

    private void rebuildIfNeeded(String upstreamType) {
        String earlierType = state.mirrorProgress().upstreamType();
        boolean isSameType = earlierType.isEmpty() || earlierType.equals(upstreamType);
        String reason = isSameType ? rebuildReason() : "its cluster is of another type now";
        state.setUpstreamType(upstreamType);
        if (reason == null) {
            return;
        }
        LOG.infof("Table %s is being rebuilt, since %s", state.settings().name(), reason);
        byte[] givenUp = outdatedBy != null
                ? outdatedBy.checkpoint()
                : state.mirrorProgress().checkpoint();
        if (state.isRebuilding()) {
            // The served rows still belong to the checkpoint that the earlier rebuild gave up.
            givenUp = state.rebuild().replacedCheckpoint();
        }
        state.beginRebuild(
                catalog.newGeneration(), isSameType ? givenUp : new byte[0], rebuildRequested.getAndSet(false));
        outdatedBy = null;
        state.save().join();
        catalog.deleteDiscardedRows();
    }

    /** Requests one page at a time, until the mirror is stopped, paused or out of room, or must be rebuilt. */
    private void follow(ClusterContext context, TaskHealth health) {
        refusedBytes = 0;
        MirrorSpec spec = new MirrorSpec(
                state.settings(),
                state.mirrorProgress().checkpoint(),
                state.rebuild().replacedCheckpoint(),
                refreshes);
        Connectors.forCluster(context.settings())
                .getPublisher(ChannelConfig.incoming(context, spec))
                .call(page -> applyAndAck(page, health))
                .select()
                .first(page -> refusedBytes == 0 && mayFollow(context))
                .onItem()
                .ignoreAsUni()
                .await()
                .indefinitely();
    }

    private boolean mayFollow(ClusterContext context) {
        return !stopped && rebuildReason() == null && context.whyMirrorsWait() == null;
    }

    private Uni<Void> applyAndAck(Message<InboundPage> message, TaskHealth health) {
        InboundPage page = message.getPayload();
        boolean applied = page.caughtUp() ? tryFinish(page, health) : tryStore(page);
        return applied
                ? Uni.createFrom().completionStage(message.ack())
                : Uni.createFrom().voidItem();
    }

    /** The rows and the checkpoint change together, in memory and then on disk. Returns false if there is no room. */
    private boolean tryStore(InboundPage page) {
        if (page.problem() != null || !state.freshness().isFollowing()) {
            reportBehind(true, page.problem());
        } else if (leftOverRows.isReviewDue() && review.isDone()) {
            review = refreshes.add();
        }
        if (page.messages().isEmpty() && page.undecryptable() == 0) {
            return true;
        }
        List<Row> rows = state.resolver().rowsOf(page.messages());
        long addedBytes = rows.stream()
                .filter(state.resolver()::takesRoom)
                .mapToLong(Row::heapBytes)
                .sum();
        if (addedBytes > 0 && !askForRoom(addedBytes)) {
            return false;
        }
        state.applyUpstream(rows, page.checkpoint(), page.undecryptable());
        state.save().join();
        leftOverRows.onRowsWritten(rows.size());
        return true;
    }

    private boolean askForRoom(long bytes) {
        refusedBytes = quota.admitsCopy(state, bytes) ? 0 : bytes;
        return refusedBytes == 0;
    }

    /** Waits without a connection, and so without memory. The refused page is downloaded again afterwards. */
    private void awaitRoom(ClusterContext context) {
        do {
            wentOffline(quota.fullReason());
            sleep(STORE_FULL_POLL_MILLIS);
        } while (mayFollow(context) && !quota.admitsCopy(state, 2 * refusedBytes));
    }

    /** Handles the topic's end. Returns false if the mirror must wait for room or be rebuilt first. */
    private boolean tryFinish(InboundPage end, TaskHealth health) {
        try {
            if (rebuildRequested.get()
                    || (state.isRebuilding() && !leftOverRows.keep(end.continuity(), this::askForRoom))) {
                return false;
            }
            boolean endsLoad = state.reachEnd(end.checkpoint());
            if (endsLoad) {
                state.save().join();
                catalog.deleteDiscardedRows();
            }
            leftOverRows.review();
            reportAtEnd(end.problem(), endsLoad);
        } catch (InterruptedException e) {
            stopped = true;
            return false;
        }

        health.succeeded();
        retry.succeeded();
        return true;
    }

    private void reportAtEnd(@Nullable String problem, boolean endsLoad) {
        Freshness before = state.freshness();
        Freshness now =
                problem == null ? state.freshnessAtEnd() : new Freshness(Freshness.State.STALE, 0, null, problem);
        state.report(now);
        if (now.error() != null && !now.equals(before)) {
            LOG.warnf("Table %s is stale: %s", state.settings().name(), now.error());
        } else if (now.error() == null && (endsLoad || failureLogged || before.state() == Freshness.State.STALE)) {
            LOG.infof("Table %s is live", state.settings().name());
        }
        failureLogged = false;
    }

    private @Nullable String rebuildReason() {
        if (rebuildRequested.get()) {
            return "a user has asked for that";
        }
        if (state.isDamaged()) {
            return DAMAGED;
        }
        return outdatedBy == null ? null : outdatedBy.getMessage();
    }

    private void wentOffline(String reason) {
        if (stopped) {
            return;
        }
        boolean wasLive = state.freshness().isFollowing();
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
    public CompletableFuture<Freshness> catchUp() {
        return CompletableFuture.completedFuture(state.freshness());
    }

    @Override
    public CompletableFuture<?> refresh() {
        CompletableFuture<?> done = refreshes.add();
        wakeUps.release();
        return done;
    }

    @Override
    public CompletableFuture<?> rebuild() {
        rebuildRequested.set(true);
        return refresh();
    }

    @Override
    public void onRowsLost() {
        wakeUps.release();
        refreshes.wakeReader();
    }

    @Override
    public void stop() {
        stopped = true;
        refreshes.failAll(TableConflictException.closed());
        // A connector that is closing may clear the interrupt, and the next retry may be an hour away.
        wakeUps.release();
        Thread running = thread;
        if (running != null) {
            running.interrupt();
        }
    }

    /** A refresh, a flush, a resume or a loss of rows ends the sleep early. */
    private void sleep(long millis) {
        try {
            var unused = wakeUps.tryAcquire(millis, TimeUnit.MILLISECONDS);
            wakeUps.drainPermits();
        } catch (InterruptedException e) {
            stopped = true;
        }
    }
}
