package dev.sluice.store;

import java.util.ArrayList;
import java.util.Collection;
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
final class Writer implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Writer.class);
    private static final long MAX_COMMIT_BYTES = 4 << 20;

    private static final class Job<T> {
        final Function<Commit, T> change;
        final boolean fromSender;
        final CompletableFuture<T> answer = new CompletableFuture<>();
        Runnable reply = () -> {};

        Job(Function<Commit, T> change, boolean fromSender) {
            this.change = change;
            this.fromSender = fromSender;
        }

        /** A refusal waits for the sync too, since its reason may lie in an earlier change of the same commit. */
        void apply(Commit commit) {
            try {
                T result = change.apply(commit);
                reply = () -> answer.complete(result);
            } catch (Refusal refusal) {
                reply = () -> answer.completeExceptionally(refusal);
            }
        }
    }

    private final Store store;
    private final Database database;
    private final BlockingQueue<Job<?>> queue = new LinkedBlockingQueue<>();
    private final Thread thread = new Thread(this::run, "sluice-writer");
    private volatile @Nullable StoreException failure;
    private final AtomicLong syncs = new AtomicLong();
    private boolean closed;

    // Owned by the writer's thread.
    private long nextNumber;
    private int expectedJobs;
    private long patienceNanos;
    private boolean stopped;

    Writer(Store store, Database database, long nextNumber) {
        this.store = store;
        this.database = database;
        this.nextNumber = nextNumber;
    }

    void start() {
        thread.start();
    }

    synchronized <T> CompletableFuture<T> submit(Function<Commit, T> change, boolean fromSender) {
        if (closed) {
            return CompletableFuture.failedFuture(new StoreException("the agent is stopping"));
        }
        Job<T> job = new Job<>(change, fromSender);
        queue.add(job);
        return job.answer;
    }

    @Nullable
    StoreException failure() {
        return failure;
    }

    long syncs() {
        return syncs.get();
    }

    private void run() {
        try {
            while (!stopped) {
                commit(queue.take());
            }
        } catch (InterruptedException e) {
            failure = new StoreException("the writer was interrupted", e);
        }
    }

    private void commit(Job<?> first) throws InterruptedException {
        List<Job<?>> jobs = new ArrayList<>();
        try (Database.Writes writes = database.new Writes()) {
            Commit commit = new Commit(store, writes, nextNumber);
            long deadline = System.nanoTime() + patienceNanos;
            for (Job<?> job = first; job != null; job = next(commit, jobs.size(), deadline)) {
                jobs.add(job);
                job.apply(commit);
            }
            Collection<TopicState> topics = commit.seal();
            long syncNanos = sync(writes);
            nextNumber = commit.nextNumber;
            store.publish(commit, topics);
            expectCompany(jobs, syncNanos);
            jobs.forEach(job -> job.reply.run());
            commit.answered();
        } catch (RuntimeException | OutOfMemoryError e) {
            if (!(e instanceof StoreException)) {
                LOG.error("A commit was dropped", e);
            }
            jobs.forEach(job -> job.answer.completeExceptionally(e));
        }
    }

    private @Nullable Job<?> next(Commit commit, int taken, long deadline) throws InterruptedException {
        if (commit.bytes() >= MAX_COMMIT_BYTES) {
            return null;
        }
        return taken < expectedJobs ? queue.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS) : queue.poll();
    }

    /**
     * Senders that shared a sync will likely be back at once. Without a short wait for them they would split into two
     * groups that take turns, at half the rate. A lone sender is never waited for.
     */
    private void expectCompany(List<Job<?>> answered, long syncNanos) {
        int senders = (int) answered.stream().filter(job -> job.fromSender).count();
        expectedJobs = senders > 1 ? senders + queue.size() : 0;
        patienceNanos = syncNanos / 2;
    }

    private long sync(Database.Writes writes) {
        StoreException earlier = failure;
        if (earlier != null) {
            throw earlier;
        }
        if (writes.bytes() == 0) {
            return 0;
        }
        long start = System.nanoTime();
        try {
            writes.sync();
        } catch (StoreException e) {
            LOG.errorf("Nothing more is accepted until the agent is restarted: %s", e.getMessage());
            failure = e;
            throw e;
        }
        syncs.incrementAndGet();
        return System.nanoTime() - start;
    }

    /** Finishes what is queued, saves the clocks and stops. */
    @Override
    public void close() {
        synchronized (this) {
            queue.add(new Job<>(
                    commit -> {
                        stopped = true;
                        commit.saveClocks();
                        return true;
                    },
                    false));
            closed = true;
        }
        Threads.join(thread);
    }
}
