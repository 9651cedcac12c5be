package dev.sluice.intake;

import dev.sluice.store.Clocks;
import dev.sluice.store.Commit;
import dev.sluice.store.Schedule;
import dev.sluice.store.Store;
import dev.sluice.store.Threads;
import dev.sluice.store.TimeSource;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jboss.logging.Logger;

/** The thread that moves delayed messages to their logs. It takes turns with senders, a bounded commit at a time. */
final class Releaser implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Releaser.class);
    /** The longest that a step of the wall clock goes unnoticed. */
    private static final long LOOK_MILLIS = 1_000;

    private final Store store;
    private final Thread thread = new Thread(this::run, "sluice-releaser");
    private volatile boolean stopped;

    Releaser(Store store) {
        this.store = store;
    }

    /** First releases what fell due while the agent was off, so that it goes before anything new. */
    void start() {
        Clocks.Now start = store.clocks().now();
        try {
            // The clock may be set back meanwhile, and then nothing more is released.
            while (isAnyDue(start) && isAnyDue(store.clocks().now())) {
                store.update(store.schedule()::release).join();
            }
        } catch (CompletionException e) {
            LOG.warnf("Delayed messages wait for the store: %s", String.valueOf(e.getCause()));
        }
        thread.start();
    }

    private boolean isAnyDue(Clocks.Now time) {
        return store.schedule().heads().millisLeft(time) <= 0;
    }

    void wake() {
        LockSupport.unpark(thread);
    }

    private void run() {
        Clocks.Now saved = new Clocks.Now(0, 0, 0);
        while (!stopped) {
            Schedule.Heads heads = store.schedule().heads();
            Clocks.Now now = store.clocks().now();
            long left = heads.millisLeft(now);
            try {
                if (heads.isEmpty()) {
                    pause(LOOK_MILLIS);
                } else if (left <= 0) {
                    store.update(store.schedule()::release).join();
                } else if (isWorthSaving(saved, now)) {
                    saved = now;
                    store.update(Commit::saveClocks).join();
                } else {
                    pause(Math.min(left, LOOK_MILLIS));
                }
            } catch (CompletionException e) {
                // The writer has logged the cause.
                pause(LOOK_MILLIS);
            }
        }
    }

    /**
     * Unrecorded, a step forward would pass for time powered off after a crash, and delays would end early. And with
     * no wall clock to go by, they would lose all the time since the last commit.
     */
    private static boolean isWorthSaving(Clocks.Now saved, Clocks.Now now) {
        long since = now.elapsed() - saved.elapsed();
        return Math.abs(now.wall() - saved.wall() - since) > LOOK_MILLIS
                || (now.wall() < TimeSource.EARLIEST_PLAUSIBLE && since > TimeUnit.MINUTES.toMillis(1));
    }

    private static void pause(long millis) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
    }

    @Override
    public void close() {
        stopped = true;
        wake();
        Threads.join(thread);
    }
}
