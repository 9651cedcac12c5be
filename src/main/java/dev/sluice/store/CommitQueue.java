package dev.sluice.store;

import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Committer;
import dev.sluice.store.rocks.Database;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The jobs that wait for the writer thread. Its length is bounded by its callers, which each wait for their answer. */
final class CommitQueue implements Committer {
    private final Database database;
    private final BlockingQueue<CommitJob<?>> jobs = new LinkedBlockingQueue<>();
    private boolean closed;

    CommitQueue(Database database) {
        this.database = database;
    }

    @Override
    public <T> CompletableFuture<T> commit(Function<Commit, T> change) {
        return add(new CommitJob<>(change, null));
    }

    /** A sender's change fails at once while the database has failed, because a repair can take minutes. */
    <T> CompletableFuture<T> accept(String orderingKey, Function<Commit, T> change) {
        StoreException failure = database.failure();
        return failure != null ? CompletableFuture.failedFuture(failure) : add(new CommitJob<>(change, orderingKey));
    }

    private synchronized <T> CompletableFuture<T> add(CommitJob<T> job) {
        if (closed) {
            job.fail(stopping());
        } else {
            jobs.add(job);
        }
        return job.answer();
    }

    /** Adds a last change, and refuses all later ones. */
    synchronized void close(Consumer<Commit> lastChange) {
        var unused = update(lastChange);
        closed = true;
    }

    @Nullable
    CommitJob<?> poll(long timeoutNanos) throws InterruptedException {
        return timeoutNanos <= 0 ? jobs.poll() : jobs.poll(timeoutNanos, TimeUnit.NANOSECONDS);
    }

    int size() {
        return jobs.size();
    }

    static StoreException stopping() {
        return new StoreException("the agent is stopping");
    }
}
