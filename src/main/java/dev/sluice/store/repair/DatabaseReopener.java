package dev.sluice.store.repair;

import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.rocks.Database;
import java.util.concurrent.TimeUnit;
import org.jboss.logging.Logger;

/** Reopens a database that has trouble: at once, and then with growing pauses. It belongs to the writer's thread. */
public final class DatabaseReopener {
    private static final Logger LOG = Logger.getLogger(DatabaseReopener.class);
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Store store;
    private final Database database;
    private final Recovery recovery;
    private long triedAt = System.nanoTime();
    private long pauseNanos;
    private boolean announced;

    public DatabaseReopener(Store store, Database database, Recovery recovery) {
        this.store = store;
        this.database = database;
        this.recovery = recovery;
    }

    /** Gives the nanoseconds after which to call again. */
    public long reopenIfDue() {
        StoreException trouble = database.failure();
        if (trouble == null) {
            return Long.MAX_VALUE;
        }
        long since = System.nanoTime() - triedAt;
        if (since < pauseNanos) {
            return pauseNanos - since;
        }
        if (!announced) {
            LOG.errorf("Nothing is accepted until the store has been reopened: %s", trouble.getMessage());
            announced = true;
        }
        reopen();
        // A disk that fails again right after each opening must not be worn out by them.
        pauseNanos = since > 2 * LONGEST_PAUSE_NANOS
                ? FIRST_PAUSE_NANOS
                : Math.min(LONGEST_PAUSE_NANOS, 2 * pauseNanos + FIRST_PAUSE_NANOS);
        triedAt = System.nanoTime();
        return pauseNanos;
    }

    private void reopen() {
        try {
            recovery.reopen(store.topics(), store::repaired);
        } catch (RuntimeException | OutOfMemoryError e) {
            database.fail(
                    e instanceof StoreException failure ? failure : new StoreException("the repair failed: " + e));
        }
        if (database.failure() == null) {
            LOG.info("The store is open again");
            announced = false;
        }
    }
}
