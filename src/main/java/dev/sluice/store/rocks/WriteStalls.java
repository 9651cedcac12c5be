package dev.sluice.store.rocks;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;

/**
 * Waits while RocksDB holds back writes for a flush or a compaction. RocksDB's own wait does not end if that work
 * fails, not even after a full disk has room again. So writes are told not to wait, and are repeated here.
 */
final class WriteStalls {
    private static final long PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

    /**
     * A stall is permanent if RocksDB has not been working on it in this many attempts in a row, or about five seconds.
     */
    private static final int MAX_IDLE_ATTEMPTS = 10_000;

    private WriteStalls() {}

    /**
     * Repeats a write until its stall ends, or the work that it waits for fails. On a slow disk it may take any time.
     */
    static void retry(RocksDB rocks, RocksCall write) throws RocksDBException {
        long errorsAtStart = Long.MAX_VALUE;
        for (int idleAttempts = 0; ; ) {
            try {
                write.run(rocks);
                return;
            } catch (RocksDBException e) {
                if (e.getStatus() == null || e.getStatus().getCode() != Status.Code.Incomplete) {
                    throw e;
                }
                idleAttempts = isWorking(rocks) ? 0 : idleAttempts + 1;
                long errors = rocks.getLongProperty("rocksdb.background-errors");
                errorsAtStart = Math.min(errorsAtStart, errors);
                if (idleAttempts == MAX_IDLE_ATTEMPTS || errors > errorsAtStart) {
                    throw e;
                }
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        }
    }

    private static boolean isWorking(RocksDB rocks) throws RocksDBException {
        return rocks.getLongProperty("rocksdb.num-running-flushes") > 0
                || rocks.getLongProperty("rocksdb.num-running-compactions") > 0;
    }
}
