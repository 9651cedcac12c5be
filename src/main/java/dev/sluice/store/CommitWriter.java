package dev.sluice.store;

import dev.sluice.message.internal.GroupCommitLinger;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Threads;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicLog;
import dev.sluice.store.log.range.Removal;
import dev.sluice.store.repair.DatabaseReopener;
import dev.sluice.store.retention.LogCleaner;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.RocksOptions;
import dev.sluice.store.rocks.WriteBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** The only thread that writes. It applies the queued jobs to one commit, syncs that commit, and answers the jobs. */
final class CommitWriter implements AutoCloseable {
    /**
     * A commit of this size stays in a memtable until it is flushed. The next large request would add to that memory.
     */
    private static final long FLUSH_AFTER_BYTES = 16 << 20;

    private static final long MAX_COMMIT_BYTES = 4 << 20;

    /** While the writer lingers, it applies this many jobs at a time, because waking it costs more than a small job. */
    private static final int JOBS_PER_WAKE_UP = 8;

    private final CommitQueue queue;
    private final Database database;
    private final TopicLog log;
    private final StoreClock clock;
    private final DiskQuota quota;
    private final SpaceWaitQueue waiting;
    private final DatabaseReopener reopener;
    private final Thread thread = Threads.vital("sluice-writer", this::run);
    private final AtomicLong syncCount = new AtomicLong();

    private final List<BiConsumer<Commit, Removal>> removalListeners = new CopyOnWriteArrayList<>();
    private volatile boolean reopening;

    // Confined to the writer thread.

    private final GroupCommitLinger linger = new GroupCommitLinger();
    /** A moving average of how long it takes to write and sync a commit. */
    private volatile long syncNanos;

    private boolean stopped;

    CommitWriter(
            CommitQueue queue,
            Database database,
            TopicLog log,
            StoreClock clock,
            DiskQuota quota,
            LogCleaner cleaner,
            DatabaseReopener reopener) {
        this.queue = queue;
        this.database = database;
        this.log = log;
        this.clock = clock;
        this.quota = quota;
        this.waiting = new SpaceWaitQueue(cleaner);
        this.reopener = reopener;
    }

    void start() {
        // An empty job wakes the thread, which then reopens the database.
        database.lifecycle().onFailure(() -> {
            var unused = queue.update(commit -> {});
        });
        thread.start();
    }

    /** Tries the jobs that wait for space again. Thread-safe. */
    void retryWaiting() {
        if (!waiting.isEmpty()) {
            var unused = queue.update(commit -> waiting.retryAll());
        }
    }

    void onRemoval(BiConsumer<Commit, Removal> listener) {
        removalListeners.add(listener);
    }

    private void notifyRemoval(Commit commit, Removal removal) {
        removalListeners.forEach(listener -> listener.accept(commit, removal));
    }

    long syncCount() {
        return syncCount.get();
    }

    boolean isReopening() {
        return reopening;
    }

    private void run(TaskHealth health) {
        try {
            while (!stopped) {
                reopening = database.failure() != null;
                long timeoutNanos = reopener.reopenIfDue();
                reopening = false;
                health.waiting();
                CommitJob<?> job = poll(1, timeoutNanos);
                health.working();
                if (job != null) {
                    commitGroup(job, health);
                }
            }
        } catch (InterruptedException e) {
            database.fail(new StoreException("the writer was interrupted", e));
        }
        waiting.failAll(CommitQueue.stopping());
    }

    long syncNanos() {
        return syncNanos;
    }

    private @Nullable CommitJob<?> poll(int count, long timeoutNanos) throws InterruptedException {
        CommitJob<?> retry = waiting.pollRetry();
        return retry != null ? retry : queue.poll(count, timeoutNanos);
    }

    private void commitGroup(CommitJob<?> first, TaskHealth health) throws InterruptedException {
        List<CommitJob<?>> jobs = new ArrayList<>();
        jobs.add(first);
        Commit commit;
        long syncStartNanos;
        long writtenBytes;
        try (WriteBatch writes = new WriteBatch(database)) {
            commit = new Commit(log, writes, clock.now(), this::notifyRemoval);
            applyGroup(commit, jobs);
            commit.seal();
            syncStartNanos = System.nanoTime();
            writtenBytes = writes.bytes();
            if (writtenBytes > 0) {
                health.waitingForDisk();
                writes.sync();
                health.working();
                syncCount.incrementAndGet();
                quota.recordWrite(writtenBytes);
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            StoreException.reportUnlessOwn(health, e);

            jobs.forEach(job -> job.fail(e));
            return;
        }
        health.succeeded();
        // The changes are on disk, so no failure from here on may be reported to a job.
        Map<String, CompletableFuture<?>> delays = publish(commit);
        long senders = 0;
        for (CommitJob<?> job : jobs) {
            senders += job.isFromSender() ? 1 : 0;
        }
        long nowNanos = System.nanoTime();
        linger.onCommitted(senders, senders + queue.size(), syncStartNanos, nowNanos);
        syncNanos = writtenBytes == 0 ? syncNanos : (7 * syncNanos + nowNanos - syncStartNanos) / 8;
        jobs.forEach(job -> job.reply(delays));
        if (writtenBytes >= FLUSH_AFTER_BYTES && !database.lifecycle().isIn(RocksOptions.Mode.NO_FLUSH)) {
            flush(health);
        }
    }

    private void flush(TaskHealth health) {
        health.waitingForDisk();
        try {
            database.flush();
        } catch (StoreException expected) {
            // The database has recorded the failure, and is reopened before the next commit.
        }
        health.working();
    }

    /** Applies the first job and those that follow it. Afterwards {@code jobs} has all jobs that the commit answers. */
    private void applyGroup(Commit commit, List<CommitJob<?>> jobs) throws InterruptedException {
        long startNanos = System.nanoTime();
        for (CommitJob<?> job = jobs.remove(0); job != null; job = next(commit, jobs.size(), startNanos)) {
            jobs.add(job);
            if (!apply(job, commit)) {
                jobs.remove(jobs.size() - 1);
            }
        }
    }

    private @Nullable CommitJob<?> next(Commit commit, int groupSize, long startNanos) throws InterruptedException {
        if (commit.bytes() >= MAX_COMMIT_BYTES) {
            return null;
        }
        int missing = (int) Math.min(JOBS_PER_WAKE_UP, linger.missingSenders(groupSize));
        return missing == 0 ? poll(1, 0) : poll(missing, linger.nextSenderNanos(startNanos, System.nanoTime()));
    }

    /** Returns false if the job waits for space, and so is not part of this commit. */
    private boolean apply(CommitJob<?> job, Commit commit) {
        if (waiting.addIfBlocked(job)) {
            return false;
        }
        try {
            job.applyTo(commit);
        } catch (StoreFullException full) {
            if (waiting.addIfWorthWaiting(job, full)) {
                return false;
            }
            if (full.kind() == StoreFullException.Kind.STORE) {
                quota.startRefusing();
            }
        } catch (RefusedException refused) {
            // The job is answered with the refusal after the sync.
        }
        return true;
    }

    private Map<String, CompletableFuture<?>> publish(Commit commit) {
        try {
            return commit.publish();
        } catch (RuntimeException | OutOfMemoryError e) {
            // The state in memory may now be behind the disk. Reopening the database reloads it.
            database.fail(new StoreException("a synced commit could not be published: " + e, e));
            return Map.of();
        }
    }

    /** Finishes the queued jobs, saves the clock, and stops the thread. */
    @Override
    public void close() {
        queue.close(commit -> {
            stopped = true;
            commit.saveClock();
        });
        Threads.join(thread);
    }
}
