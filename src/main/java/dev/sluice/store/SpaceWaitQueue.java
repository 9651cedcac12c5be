package dev.sluice.store;

import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.retention.LogCleaner;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The jobs that wait for the cleaner to make room, and the jobs behind them that have the same ordering key. They are
 * tried again after each of the cleaner's rounds. Confined to the writer thread, except {@link #isEmpty}.
 */
final class SpaceWaitQueue {
    private static final long MAX_WAIT_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** When a job began to wait: the time, and the number of rounds that the cleaner had finished. */
    private record WaitStart(long nanos, long round) {}

    private final LogCleaner cleaner;
    private final Deque<CommitJob<?>> waiting = new ArrayDeque<>();
    private final Deque<CommitJob<?>> retrying = new ArrayDeque<>();
    private final Set<String> blockedKeys = new HashSet<>();
    /** An entry goes with its job, once that has been answered. */
    private final Map<CommitJob<?>, WaitStart> starts = new WeakHashMap<>();

    private volatile boolean empty = true;

    SpaceWaitQueue(LogCleaner cleaner) {
        this.cleaner = cleaner;
    }

    boolean isEmpty() {
        return empty;
    }

    /** Takes a job that must not overtake a waiting one, and returns whether it did. */
    boolean addIfBlocked(CommitJob<?> job) {
        if (blockedKeys.isEmpty() || !blockedKeys.contains(job.orderingKey())) {
            return false;
        }
        add(job, startOf(job));
        return true;
    }

    /** Takes a refused job if waiting may help it, and returns whether it did. */
    boolean addIfWorthWaiting(CommitJob<?> job, StoreFullException refusal) {
        WaitStart start = startOf(job);
        boolean mayHelp =
                switch (refusal.kind()) {
                    case STORE -> cleaner.mayFreeSpace(start.round);
                    case COMPACTION_PENDING -> cleaner.isWorking();
                    case IMMEDIATE -> false;
                };
        if (!mayHelp || System.nanoTime() - start.nanos > MAX_WAIT_NANOS) {
            return false;
        }
        add(job, start);
        cleaner.wake();
        return true;
    }

    private WaitStart startOf(CommitJob<?> job) {
        return starts.getOrDefault(job, new WaitStart(System.nanoTime(), cleaner.finishedRounds()));
    }

    private void add(CommitJob<?> job, WaitStart start) {
        starts.put(job, start);
        waiting.add(job);
        empty = false;
        if (job.isFromSender()) {
            blockedKeys.add(job.orderingKey());
        }
    }

    /** Makes all jobs available from {@link #pollRetry}, which must be drained before any newer job is applied. */
    void retryAll() {
        retrying.addAll(waiting);
        waiting.clear();
        blockedKeys.clear();
        empty = true;
    }

    @Nullable
    CommitJob<?> pollRetry() {
        return retrying.poll();
    }

    void failAll(Throwable error) {
        retryAll();
        retrying.forEach(job -> job.fail(error));
    }
}
