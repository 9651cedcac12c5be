package dev.sluice.runtime;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** One supervised background thread. Tasks that are submitted after it is closed are discarded. */
public final class SupervisedExecutor implements AutoCloseable {
    private final ScheduledThreadPoolExecutor thread;
    private final TaskHealth health;

    public SupervisedExecutor(String threadName) {
        thread = new ScheduledThreadPoolExecutor(
                1, task -> Threads.daemon(threadName, task), new ThreadPoolExecutor.DiscardPolicy());
        health = Supervisor.global().vital("Thread " + threadName);
    }

    public void execute(Runnable task) {
        schedule(0, task);
    }

    /** The task must handle its failures. If it throws, nothing would continue its work, so the process exits. */
    public void schedule(long delayMillis, Runnable task) {
        var unused = thread.schedule(() -> run(task), delayMillis, TimeUnit.MILLISECONDS);
    }

    /** Runs a task after those that are queued, and waits for it. */
    public void call(Runnable task) {
        if (!thread.isShutdown()) {
            CompletableFuture.runAsync(task, this::execute).join();
        }
    }

    private void run(Runnable task) {
        health.working();
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            Supervisor.global().exit("thread " + Thread.currentThread().getName() + " has failed", e);
        } finally {
            health.waiting();
        }
    }

    @Override
    public void close() {
        thread.shutdownNow();
        health.close();
    }
}
