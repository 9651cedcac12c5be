package dev.sluice.store.retention;

import dev.sluice.runtime.Threads;
import dev.sluice.store.Store;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Readers;
import dev.sluice.store.repair.DamageReports;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.RocksOptions;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jboss.logging.Logger;

/** The thread that trims logs, expires marks, measures the folder and gives deleted space back to the disk. */
public final class LogCleaner implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(LogCleaner.class);
    private static final long TICK_MILLIS = 500;
    private static final long REST_MILLIS = 10;
    private static final long MARKS_EVERY_MILLIS = TimeUnit.HOURS.toMillis(1);
    // Compacting writes too, so it waits for plenty of garbage, or for some and a lull.
    private static final long PLENTY_BYTES = 32 << 20;
    private static final long SOME_BYTES = 256 << 10;
    private static final long LULL_MILLIS = 5_000;
    private static final int UNPIN_STEPS = 16;

    private final Store store;
    private final Database database;
    private final LogTrimmer trimmer;
    private final Thread thread = new Thread(this::run, "sluice-janitor");
    private final QuotaEnforcer quotaEnforcer;
    private final DamageReports damageReports;
    private final Semaphore calls = new Semaphore(0);
    private volatile boolean running;
    /** Space was short in the last round, and nothing could be freed. */
    private volatile boolean exhausted;

    private final AtomicLongArray deletedBytes = new AtomicLongArray(ColumnFamily.values().length);

    // Owned by the janitor's thread.
    private final Map<Integer, LogTrimmer.Trimmed> trimmed = new HashMap<>();
    private long garbageBytes;
    private long lastGarbageAt;
    private long nextMarksAt;
    /** The last run may have deleted more than it gave back. */
    private boolean inherited = true;

    private boolean complained;

    public LogCleaner(Store store, Database database, Readers readers, DamageReports damageReports) {
        this.store = store;
        this.database = database;
        this.trimmer = new LogTrimmer(store, readers);
        this.quotaEnforcer = new QuotaEnforcer(store, readers);
        this.damageReports = damageReports;
    }

    public void start() {
        running = true;
        thread.start();
    }

    public void wake() {
        calls.release();
    }

    /** A topic is at its own size, and a request needs this much more of it. */
    public void wanted(String topic, long bytes) {
        quotaEnforcer.wanted(topic, bytes);
        wake();
    }

    /** Whether a request that finds the store full would do well to wait for the next round. */
    public boolean mayMakeRoom() {
        return running && database.failure() == null && (!exhausted || quotaEnforcer.hasDroppable());
    }

    /** Notes bytes that were deleted outside the log. */
    public void deleted(ColumnFamily family, long bytes) {
        deletedBytes.addAndGet(family.ordinal(), bytes);
    }

    private void run() {
        try {
            while (running) {
                calls.drainPermits();
                tickOrComplain();
                store.retryWaiting();
                Thread.sleep(REST_MILLIS);
                var unused =
                        calls.tryAcquire(trimmer.isUnfinished() || !running ? 0 : TICK_MILLIS, TimeUnit.MILLISECONDS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void tickOrComplain() {
        try {
            if (database.failure() == null) {
                tick();
                complained = false;
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            trimmer.startAfresh();
            exhausted = true;
            // What was deleted may not have been given back.
            inherited = true;
            if (!complained && running && database.failure() == null) {
                LOG.errorf("Cannot tidy the store: %s", e.getMessage());
            }
            complained = true;
        }
    }

    public void tick() {
        long now = store.clock().now().elapsed();
        DiskQuota quota = store.quota();
        measure(quota);
        // With no room to flush, trimming must first empty the memory that would be flushed.
        boolean mayFlush = !database.isIn(RocksOptions.Mode.NO_FLUSH);
        // Garbage goes first: nothing is shed for space that is only waiting to be given back.
        if (mayFlush && quota.isLow() && (inherited || garbageBytes > 0)) {
            reclaim();
        } else if (mayFlush && quota.isLow()) {
            unpin();
        }
        boolean shortOfSpace = quota.isLow();
        long shortfall = quota.takeShortfall();
        List<LogTrimmer.Trimmed> deleted = new ArrayList<>(trimmer.round(shortOfSpace));
        deleted.addAll(quotaEnforcer.holdTopicsToSize());
        if (deleted.stream().mapToLong(LogTrimmer.Trimmed::bytes).sum() < shortfall) {
            // Some to spare, so that the next senders need not wait too.
            deleted.addAll(quotaEnforcer.dropOldest(shortfall + quota.quotaBytes() / 16));
        }
        deleted.forEach(this::remember);
        exhausted = shortOfSpace && deleted.isEmpty();
        noteGarbage(now);
        boolean lull = now - lastGarbageAt >= LULL_MILLIS;
        if ((mayFlush || lull) && garbageBytes >= (shortOfSpace ? 1 : lull ? SOME_BYTES : PLENTY_BYTES)) {
            reclaim();
        }
        if (now >= nextMarksAt) {
            nextMarksAt = now + MARKS_EVERY_MILLIS;
            store.producerSequences().expireSessions(store);
        }
    }

    private void measure(DiskQuota quota) {
        if (quota.isStale() || quota.isLow()) {
            boolean written = quota.isStale();
            quota.measure();
            if (written && quota.isLow() && !quota.isDiskFull()) {
                // During a flush the same bytes are in two files, and must not get a sender refused.
                database.flush();
                quota.measure();
            }
        }
        quota.measureDisk();
        quota.stopRefusingIfRoom();
        if (quota.isLow()) {
            damageReports.shrinkTo(quota.quotaBytes() / 4);
        }
        if (!quota.isDiskFull()) {
            quota.reserveFile().restore();
            if (database.isIn(RocksOptions.Mode.NO_FLUSH)) {
                database.fail(new StoreException("the disk has room again"));
            }
        }
    }

    private void remember(LogTrimmer.Trimmed more) {
        deleted(ColumnFamily.LOG, more.bytes());
        trimmed.merge(
                more.topicId(),
                more,
                (a, b) -> new LogTrimmer.Trimmed(
                        a.topicId(),
                        Math.min(a.first(), b.first()),
                        Math.max(a.end(), b.end()),
                        a.bytes() + b.bytes()));
    }

    private void noteGarbage(long now) {
        long total = 0;
        for (int i = 0; i < deletedBytes.length(); i++) {
            total += deletedBytes.get(i);
        }
        lastGarbageAt = total > garbageBytes ? now : lastGarbageAt;
        garbageBytes = total;
    }

    private void reclaim() {
        Set<ColumnFamily> families = EnumSet.noneOf(ColumnFamily.class);
        for (ColumnFamily family : ColumnFamily.values()) {
            // Tables can be large, so they are left to RocksDB's own pace for as long as there is room.
            if ((deletedBytes.getAndSet(family.ordinal(), 0) > 0 || inherited)
                    && (family != ColumnFamily.ROWS || store.quota().isLow())) {
                families.add(family);
            }
        }
        garbageBytes = 0;
        database.flush();
        if (!inherited && families.remove(ColumnFamily.LOG)) {
            trimmed.forEach((topic, range) -> database.compact(
                    ColumnFamily.LOG, Keys.batch(topic, range.first()), Keys.batch(topic, range.end())));
        }
        families.forEach(family -> database.compact(family, null, null));
        trimmed.clear();
        inherited = false;
        store.quota().measure();
        unpin();
    }

    /** A stuck topic can pin blob files that it shares with others. What is live in them is copied, as room allows. */
    private void unpin() {
        DiskQuota quota = store.quota();
        long tolerated = quota.isLow() ? quota.quotaBytes() / 16 : Math.max(PLENTY_BYTES, quota.dataBytes() / 2);
        for (int step = 0;
                step < UNPIN_STEPS && quota.canRewriteFiles() && database.blobGarbageBytes() > tolerated;
                step++) {
            double room = (double) quota.headroomBytes() / quota.dataBytes();
            database.rewriteOldestBlobs(Math.max(1.0 / UNPIN_STEPS, Math.min(1, room / 2)));
            quota.measure();
        }
    }

    @Override
    public void close() {
        running = false;
        wake();
        database.cancelCompaction();
        Threads.join(thread);
    }
}
