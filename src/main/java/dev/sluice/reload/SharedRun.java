package dev.sluice.reload;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A task that runs on request. All requests that arrive before a run begins share it, so a flood of them queues one
 * run. Thread-safe.
 */
final class SharedRun<T> {
    private final Executor executor;
    private final Callable<T> task;
    private @Nullable CompletableFuture<T> queued;

    SharedRun(Executor executor, Callable<T> task) {
        this.executor = executor;
        this.task = task;
    }

    synchronized CompletableFuture<T> request() {
        CompletableFuture<T> result = queued;
        if (result == null) {
            CompletableFuture<T> fresh = new CompletableFuture<>();
            result = fresh;
            queued = fresh;
            executor.execute(() -> run(fresh));
        }
        return result;
    }

    private void run(CompletableFuture<T> result) {
        synchronized (this) {
            queued = null;
        }
        try {
            result.complete(task.call());
        } catch (Exception | OutOfMemoryError e) {
            result.completeExceptionally(e);
        }
    }
}
