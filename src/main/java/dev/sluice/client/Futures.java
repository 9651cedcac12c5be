package dev.sluice.client;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns the library's blocking calls into futures, and back. */
final class Futures {
    private Futures() {}

    /** A blocking call without a result. */
    interface Action {
        void run() throws SluiceException;
    }

    static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        return thread;
    }

    /** Starts a task. Returns null, or the failure if the process is at its limit of threads or memory. */
    static @Nullable SluiceException tryStart(Executor threads, Runnable task) {
        try {
            threads.execute(task);
            return null;
        } catch (OutOfMemoryError | RejectedExecutionException e) {
            return new SluiceException("cannot start a thread: " + e, e);
        }
    }

    /** Starts the task that completes the future, or else fails the future. */
    static void startOrFail(Executor threads, CompletableFuture<?> result, Runnable task) {
        SluiceException failure = tryStart(threads, task);
        if (failure != null) {
            result.completeExceptionally(failure);
        }
    }

    static Executor newThread(String name) {
        return task -> daemon(name, task).start();
    }

    static <T> CompletableFuture<T> runAsync(AgentCall<T> call) {
        CompletableFuture<T> result = new CompletableFuture<>();
        startOrFail(newThread("sluice-call"), result, () -> {
            try {
                result.complete(call.run());
            } catch (SluiceException | RuntimeException | OutOfMemoryError e) {
                result.completeExceptionally(e);
            }
        });
        return result;
    }

    static CompletableFuture<@Nullable Void> runAsyncVoid(Action action) {
        return runAsync(() -> {
                    action.run();
                    return true;
                })
                .thenRun(() -> {});
    }

    /** Lets a builder copy its settings now, and runs the call later. A mistake in the settings fails the future. */
    static <T> CompletableFuture<T> prepareAndRun(Supplier<AgentCall<T>> prepare) {
        try {
            return runAsync(prepare.get());
        } catch (IllegalArgumentException | IllegalStateException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    static <T> T await(CompletableFuture<T> result) throws SluiceException {
        return await(result, Long.MAX_VALUE);
    }

    static <T> T await(CompletableFuture<T> result, long millis) throws SluiceException {
        try {
            return result.get(millis, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            throw SluiceException.interrupted(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof SluiceException known ? known : new SluiceException(e.toString(), e);
        } catch (TimeoutException e) {
            throw new SluiceException("no outcome within " + millis + " ms", e);
        }
    }
}
