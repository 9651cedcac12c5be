package dev.sluice.table;

import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;

/** The tables' background work. A chore that fails, as on a full disk, is tried again. */
final class TableExecutor implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(TableExecutor.class);
    private static final long RETRY_MILLIS = 5_000;

    /** Two, so that giving back a large table's space holds up no save. */
    private final ScheduledThreadPoolExecutor threads =
            new ScheduledThreadPoolExecutor(2, TableExecutor::daemon, new ThreadPoolExecutor.DiscardPolicy());

    void run(Runnable task) {
        runAfter(0, task);
    }

    void runAfter(long millis, Runnable task) {
        var unused = threads.schedule(
                () -> {
                    try {
                        task.run();
                    } catch (RuntimeException e) {
                        LOG.debug("A table's chore failed", e);
                        runAfter(RETRY_MILLIS, task);
                    }
                },
                millis,
                TimeUnit.MILLISECONDS);
    }

    static Thread daemon(Runnable task) {
        Thread thread = new Thread(task, "sluice-tables");
        thread.setDaemon(true);
        return thread;
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }
}
