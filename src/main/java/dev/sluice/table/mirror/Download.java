package dev.sluice.table.mirror;

import dev.sluice.runtime.Registration;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Threads;
import dev.sluice.runtime.Throwables;
import dev.sluice.store.disk.StoreException;
import dev.sluice.upstream.ChannelConfig;
import dev.sluice.upstream.CheckpointOutdatedException;
import dev.sluice.upstream.ClusterContext;
import dev.sluice.upstream.Connectors;
import dev.sluice.upstream.InboundPage;
import dev.sluice.upstream.MirrorSource;
import dev.sluice.upstream.MirrorSpec;
import dev.sluice.upstream.RefreshQueue;
import dev.sluice.upstream.RetryTimer;
import dev.sluice.upstream.UpstreamConnector;
import dev.sluice.upstream.UpstreamException;
import io.smallrye.mutiny.Uni;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/**
 * The thread that reads one upstream topic for one or more tables. It subscribes to the connector's pages from the
 * tables' checkpoint, and subscribes again after any failure. It ends when it has no table left.
 */
final class Download {
    private static final long MAX_RETRY_MILLIS = 5_000;
    /** An attempt connects to a bootstrap server, and to a leader once for offsets and once for messages. */
    private static final int CONNECTIONS_PER_ATTEMPT = 3;

    private static final long PAUSED_POLL_MILLIS = 250;
    private static final long STORE_FULL_POLL_MILLIS = 500;

    /** What is read. The cluster is compared by identity, so changed settings make another origin. */
    record Origin(ClusterContext cluster, MirrorSource source) {
        UpstreamConnector connector() {
            return Connectors.forCluster(cluster.settings());
        }

        boolean isSame(StartingPoint position, @Nullable StartingPoint other) {
            return other != null && position.isSameAs(other, connector());
        }
    }

    final Origin origin;
    /** Changed only under the lock of {@link Downloads}. */
    final List<Membership> members = new CopyOnWriteArrayList<>();
    /** Where all members are, or null while no table can join. Guarded by the lock of {@link Downloads}. */
    @Nullable
    StartingPoint position;

    private final Downloads downloads;
    private final Thread thread = Threads.vital("sluice-mirror", unused -> run());
    private final RefreshQueue refreshes = new RefreshQueue();
    private final Semaphore wakeUps = new Semaphore(0);
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile boolean connected;

    // Confined to the thread.
    private final RetryTimer retry = new RetryTimer(MAX_RETRY_MILLIS, CONNECTIONS_PER_ATTEMPT);
    private boolean mayContinue;

    Download(Downloads downloads, Origin origin) {
        this.downloads = downloads;
        this.origin = origin;
    }

    void start() {
        thread.start();
    }

    /** The new members learn their state from the next check of the topic's end, or from the next failure. */
    void admit(List<Membership> joining) {
        members.addAll(joining);
        joining.forEach(member -> member.moveTo(this));
        if (thread.isAlive()) {
            var unused = refresh();
        }
    }

    boolean isConnected() {
        return connected;
    }

    CompletableFuture<?> refresh() {
        CompletableFuture<?> done = refreshes.add();
        wakeUps.release();
        return done;
    }

    void wake() {
        wakeUps.release();
        refreshes.wakeReader();
    }

    /** Hurries the end of a download that has no members. */
    void stop() {
        // A connector that is closing may clear the interrupt, and the next retry may be an hour away.
        wakeUps.release();
        thread.interrupt();
    }

    void awaitEnd() {
        ended.join();
    }

    private void run() {
        Registration registration = origin.cluster.onRetryNow(wakeUps::release);
        try (registration;
                TaskHealth health = Supervisor.global().nonVital("Mirroring " + origin.source.topic())) {
            while (!members.isEmpty()) {
                sleep(attempt(health));
            }
        } finally {
            ended.complete(true);
        }
    }

    /** Follows the topic for as long as possible, and returns how long to wait before the next attempt. */
    private long attempt(TaskHealth health) {
        UpstreamException.Scope scope = UpstreamException.Scope.LINK;
        try {
            for (Membership member : downloads.beginStep(this)) {
                member.failed = false;
                member.target.prepare();
            }
            StartingPoint start = downloads.regroup(this);
            if (start == null) {
                return STORE_FULL_POLL_MILLIS;
            }
            String obstacle = origin.cluster.whyMirrorsWait();
            if (obstacle != null) {
                members.forEach(member -> member.target.onOffline(obstacle));
                retry.succeeded();
                return PAUSED_POLL_MILLIS;
            }
            follow(start, health);
            return 0;
        } catch (CheckpointOutdatedException e) {
            downloads.beginStep(this).forEach(member -> member.target.onOutdated(e));
        } catch (RuntimeException | OutOfMemoryError e) {
            // The device may be unattended, so keep retrying, whatever has failed.
            if (!members.isEmpty() && UpstreamException.findIn(e).isEmpty()) {
                StoreException.reportUnlessOwn(health, e);
            }
            members.forEach(member -> member.target.onOffline(Throwables.rootMessage(e)));
            scope = UpstreamException.scopeOf(e);
        }
        long now = origin.cluster.now().elapsed();
        retry.failed(scope, now, ThreadLocalRandom.current());
        return retry.retryAt() - now;
    }

    /** Requests one page at a time, until the cluster makes mirrors wait, or no table can take the next page. */
    private void follow(StartingPoint start, TaskHealth health) {
        MirrorSpec spec = new MirrorSpec(origin.source, start.checkpoint(), start.replacedCheckpoint(), refreshes);
        try {
            origin.connector()
                    .getPublisher(ChannelConfig.incoming(origin.cluster, spec))
                    .call(page -> handOutAndAck(page, health))
                    .select()
                    .first(page -> mayContinue && origin.cluster.whyMirrorsWait() == null)
                    .onItem()
                    .ignoreAsUni()
                    .await()
                    .indefinitely();
        } finally {
            connected = false;
        }
    }

    private Uni<Void> handOutAndAck(Message<InboundPage> message, TaskHealth health) {
        connected = true;
        handOut(message.getPayload(), downloads.beginStep(this));
        mayContinue = downloads.regroup(this) != null;
        if (!mayContinue || !message.getPayload().caughtUp()) {
            return Uni.createFrom().voidItem();
        }
        health.succeeded();
        retry.succeeded();
        return Uni.createFrom().completionStage(message.ack());
    }

    /** A table that fails alone moves to a download of its own, which reports the failure if it happens again. */
    private static void handOut(InboundPage page, List<Membership> tables) {
        int failures = 0;
        for (Membership member : tables) {
            try {
                member.target.accept(page);
                member.isolated &= !page.caughtUp();
            } catch (RuntimeException e) {
                member.failed = true;
                member.isolated = true;
                if (++failures == tables.size()) {
                    throw e;
                }
                member.target.onOffline(Throwables.rootMessage(e));
            } catch (InterruptedException e) {
                throw new CancellationException("the download has no table left");
            }
        }
    }

    /** A refresh, a flush, a resume, a new member or a loss of rows ends the sleep early. */
    private void sleep(long millis) {
        try {
            if (!members.isEmpty()) {
                var unused = wakeUps.tryAcquire(millis, TimeUnit.MILLISECONDS);
                wakeUps.drainPermits();
            }
        } catch (InterruptedException e) {
            // Only stop() interrupts the thread, and the loop then finds no members.
        }
    }
}
