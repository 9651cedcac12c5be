package dev.sluice.table;

import dev.sluice.runtime.Threads;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** One background thread for the tables. Tasks that are submitted after it is closed are discarded. */
final class TableExecutor implements AutoCloseable {
    private final ScheduledThreadPoolExecutor thread;

    TableExecutor(String threadName) {
        thread = new ScheduledThreadPoolExecutor(
                1, task -> Threads.daemon(threadName, task), new ThreadPoolExecutor.DiscardPolicy());
    }

    void execute(Runnable task) {
        thread.execute(task);
    }

    void schedule(long delayMillis, Runnable task) {
        var unused = thread.schedule(task, delayMillis, TimeUnit.MILLISECONDS);
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }
}
