package dev.sluice.runtime;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Runs tasks one at a time and in order on the threads of another executor. The tasks must handle their own failures.
 */
public final class SerialExecutor implements Executor {
    private final Executor threads;
    private CompletableFuture<?> last = CompletableFuture.completedFuture(true);

    public SerialExecutor(Executor threads) {
        this.threads = threads;
    }

    @Override
    public synchronized void execute(Runnable task) {
        last = last.exceptionally(error -> null).thenRunAsync(task, threads);
    }
}
