package dev.sluice.store;

import dev.sluice.message.internal.GroupCommitLinger;
import dev.sluice.runtime.Threads;
import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.repair.DatabaseReopener;
import dev.sluice.store.rocks.Database;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The one thread that writes. Its queue is bounded by its callers, who each wait for their answer. */
final class CommitWriter implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(CommitWriter.class);
    private static final long MAX_COMMIT_BYTES = 4 << 20;

    /** How long a request may wait for the janitor to make room. */
    private static final long ROOM_NANOS = TimeUnit.SECONDS.toNanos(10);

    private static final class Job<T> {
        final Function<Commit, T> change;
        final boolean fromSender;
        final CompletableFuture<T> answer = new CompletableFuture<>();
        Runnable reply = () -> {};
        boolean waited;
        long waitingSince;

        Job(Function<Commit, T> change, boolean fromSender) {
            this.change = change;
            this.fromSender = fromSender;
        }

        void apply(Commit commit) {
            T result = change.apply(commit);
            reply = () -> answer.complete(result);
        }
    }

    private final Store store;
    private final Database database;
    private final DatabaseReopener reopener;
    private final BlockingQueue<Job<?>> queue = new LinkedBlockingQueue<>();
    private final Thread thread = new Thread(this::run, "sluice-writer");
    private final AtomicLong syncs = new AtomicLong();
    private volatile boolean someWait;
    private boolean closed;

    // Owned by the writer's thread.
    /** Jobs that wait for room, and the senders behind them, who must not overtake. */
    private final Deque<Job<?>> waiting = new ArrayDeque<>();

    private final Deque<Job<?>> retrying = new ArrayDeque<>();
    private final GroupCommitLinger linger = new GroupCommitLinger();
    private long nextNumber;
    private boolean stopped;

    CommitWriter(Store store, Database database, DatabaseReopener reopener, long nextNumber) {
        this.store = store;
        this.database = database;
        this.reopener = reopener;
        this.nextNumber = nextNumber;
        database.onFailure(() -> post(() -> {}));
    }

    void start() {
        thread.start();
    }

    synchronized <T> CompletableFuture<T> submit(Function<Commit, T> change, boolean fromSender) {
        if (closed) {
            return CompletableFuture.failedFuture(new StoreException("the agent is stopping"));
        }
        StoreException trouble = database.failure();
        if (trouble != null && fromSender) {
            return CompletableFuture.failedFuture(trouble);
        }
        Job<T> job = new Job<>(change, fromSender);
        queue.add(job);
        return job.answer;
    }

    /** Gives the jobs that wait for room another try. */
    void retryWaiting() {
        if (someWait) {
            post(() -> {
                someWait = false;
                retrying.addAll(waiting);
                waiting.clear();
            });
        }
    }

    private void post(Runnable action) {
        queue.add(new Job<>(
                commit -> {
                    action.run();
                    return true;
                },
                false));
    }

    long syncs() {
        return syncs.get();
    }

    private void run() {
        try {
            while (!stopped) {
                long nanos = reopener.reopenIfDue();
                Job<?> job = retrying.isEmpty() ? queue.poll(nanos, TimeUnit.NANOSECONDS) : retrying.remove();
                if (job != null) {
                    commit(job);
                }
            }
        } catch (InterruptedException e) {
            database.fail(new StoreException("the writer was interrupted", e));
        }
        waiting.addAll(retrying);
        waiting.forEach(job -> job.answer.completeExceptionally(new StoreException("the agent is stopping")));
    }

    private void commit(Job<?> first) throws InterruptedException {
        List<Job<?>> jobs = new ArrayList<>();
        try (Database.WriteBatch writes = database.new WriteBatch()) {
            Commit commit = new Commit(store, writes, nextNumber);
            long deadline = System.nanoTime() + linger.lingerNanos(System.nanoTime());
            for (Job<?> job = first; job != null; job = next(commit, jobs.size(), deadline)) {
                jobs.add(job);
                if (!apply(job, commit)) {
                    jobs.remove(jobs.size() - 1);
                    waiting.add(job);
                }
            }
            Collection<TopicState> topics = commit.seal();
            long syncStart = System.nanoTime();
            sync(writes);
            nextNumber = commit.nextDelayNumber;
            store.publish(commit, topics);
            long senders = jobs.stream().filter(job -> job.fromSender).count();
            linger.onCommitted(senders, senders + queue.size(), syncStart, System.nanoTime());
            jobs.forEach(job -> job.reply.run());
            commit.answered();
        } catch (RuntimeException | OutOfMemoryError e) {
            if (!(e instanceof StoreException)) {
                LOG.error("A commit was dropped", e);
            }
            jobs.forEach(job -> job.answer.completeExceptionally(e));
        }
    }

    /** False if the job must wait. A refusal comes after the sync too, since its reason may lie in this commit. */
    private boolean apply(Job<?> job, Commit commit) {
        if (job.fromSender && !waiting.isEmpty()) {
            return false;
        }
        try {
            job.apply(commit);
        } catch (RefusedException refused) {
            if (refused instanceof StoreFullException full && full.wholeStore) {
                if (mayWait(job)) {
                    return false;
                }
                store.quota().startRefusing();
            }
            job.reply = () -> job.answer.completeExceptionally(refused);
        }
        return true;
    }

    private boolean mayWait(Job<?> job) {
        job.waitingSince = job.waited ? job.waitingSince : System.nanoTime();
        job.waited = true;
        if (System.nanoTime() - job.waitingSince > ROOM_NANOS
                || !store.cleaner().mayMakeRoom()) {
            return false;
        }
        someWait = true;
        store.cleaner().wake();
        return true;
    }

    private @Nullable Job<?> next(Commit commit, int taken, long deadline) throws InterruptedException {
        if (commit.bytes() >= MAX_COMMIT_BYTES) {
            return null;
        }
        if (!retrying.isEmpty()) {
            return retrying.remove();
        }
        return linger.isGroupComplete(taken)
                ? queue.poll()
                : queue.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    }

    private void sync(Database.WriteBatch writes) {
        if (writes.bytes() > 0) {
            writes.sync();
            syncs.incrementAndGet();
        }
    }

    /** Finishes what is queued, saves the clocks and stops. */
    @Override
    public void close() {
        synchronized (this) {
            queue.add(new Job<>(
                    commit -> {
                        stopped = true;
                        commit.saveClock();
                        return true;
                    },
                    false));
            closed = true;
        }
        Threads.join(thread);
    }
}
