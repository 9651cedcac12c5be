package dev.sluice.intake;

import dev.sluice.store.Clocks;
import dev.sluice.store.Commit;
import dev.sluice.store.Schedule;
import dev.sluice.store.Store;
import dev.sluice.store.Threads;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The thread that moves delayed messages to their logs. It takes turns with senders, a bounded commit at a time. */
final class Releaser implements AutoCloseable {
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
        while (store.schedule().heads().millisLeft(start) <= 0) {
            store.update(store.schedule()::release).join();
        }
        thread.start();
    }

    void wake() {
        LockSupport.unpark(thread);
    }

    private void run() {
        long wallOffset = 0;
        while (!stopped) {
            Schedule.Heads heads = store.schedule().heads();
            Clocks.Now now = store.clocks().now();
            long left = heads.millisLeft(now);
            try {
                if (heads.isEmpty()) {
                    LockSupport.park();
                } else if (left <= 0) {
                    store.update(store.schedule()::release).join();
                } else if (Math.abs(now.wall() - now.elapsed() - wallOffset) > LOOK_MILLIS) {
                    // Unrecorded, a step forward would pass for time powered off after a crash, and delays end early.
                    wallOffset = now.wall() - now.elapsed();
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
