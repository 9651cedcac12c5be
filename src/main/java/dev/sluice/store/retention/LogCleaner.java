package dev.sluice.store.retention;

import dev.sluice.config.LiveSettings;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Threads;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Committer;
import dev.sluice.store.log.StoreClock;
import dev.sluice.store.log.TopicLog;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.repair.DamageReports;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.DeferredCompaction;
import dev.sluice.store.rocks.RocksOptions;
import dev.sluice.store.state.ProducerSequenceStore;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * The thread that measures the store, trims the logs, enforces size limits, compacts, and expires producer sessions.
 */
public final class LogCleaner implements AutoCloseable {

    private static final long ROUND_INTERVAL_MILLIS = 500;
    private static final long MIN_PAUSE_MILLIS = 10;
    private static final long SESSION_EXPIRY_INTERVAL_MILLIS = TimeUnit.HOURS.toMillis(1);

    private final Database database;
    private final StoreClock clock;
    private final Committer committer;
    private final DiskQuota quota;
    private final DamageReports damageReports;
    private final EvictionPolicy eviction;
    private final LogTrimmer trimmer;
    private final QuotaEnforcer quotaEnforcer;
    private final Compactor compactor;
    private final DeferredCompaction deferredCompaction;
    private final Thread thread = Threads.vital("sluice-cleaner", this::run);
    private final Semaphore wakeUps = new Semaphore(0);
    private volatile Runnable afterRound = () -> {};
    private volatile boolean running;

    /** Space was low in the last round, and nothing could be freed. */
    private volatile boolean exhausted;

    private volatile boolean measuring;

    // Confined to the cleaner's thread.
    private long nextSessionExpiryAt;
    private long unflushedBytes;

    public LogCleaner(
            Database database,
            TopicLog log,
            StoreClock clock,
            Committer committer,
            LiveSettings settings,
            DiskQuota quota,
            DamageReports damageReports) {
        this.database = database;
        this.clock = clock;
        this.committer = committer;
        this.quota = quota;
        this.damageReports = damageReports;
        this.eviction = new EvictionPolicy(settings, quota);
        this.trimmer = new LogTrimmer(log, committer, settings, eviction);
        this.quotaEnforcer = new QuotaEnforcer(log, committer, settings);
        this.compactor = new Compactor(database, quota);
        this.deferredCompaction = new DeferredCompaction(database);
    }

    /** Starts the thread. {@code onRoundEnd} runs after each round, to retry the requests that wait for space. */
    public void start(Runnable onRoundEnd) {
        afterRound = onRoundEnd;
        running = true;
        thread.start();
    }

    /** Starts the next round without waiting for the interval. */
    public void wake() {
        wakeUps.release();
    }

    /** Reports that a topic has reached its size limit, and that a refused request needs this many bytes in it. */
    public void requestTopicSpace(String topic, long bytes) {
        quotaEnforcer.requestSpace(topic, bytes);
        wake();
    }

    /** Returns whether a request that does not fit into its topic should wait for the next round. */
    public boolean mayEvictFrom(TopicState topic) {
        return quotaEnforcer.mayEvictFrom(topic);
    }

    /** Returns whether there will be further rounds. */
    public boolean isWorking() {
        return running && database.failure() == null;
    }

    /** Returns whether a refused request, which needs this much room, should wait for the next round. */
    public boolean mayMakeRoom(long neededRoom) {
        // The flag is read last, because a round clears it before it drops.
        long droppableBytes = quotaEnforcer.droppableBytesIgnoringHolds(eviction::isExposed);
        // A topic that the last round has spared may have grown since.
        boolean isOutdated = quota.bytesWrittenSinceMeasured() > quota.shareBytes() / 16;
        return isWorking() && (neededRoom <= roomAfterDropping(droppableBytes) || isOutdated || !exhausted);
    }

    private long roomAfterDropping(long droppableBytes) {
        // This much may stay on disk after it is dropped, in files that also have other topics' messages.
        long slackBytes = Math.min(quota.shareBytes(), droppableBytes) / 4;
        return quota.roomBytes() + droppableBytes - slackBytes;
    }

    /** Returns whether the thread is using the disk without RocksDB. */
    public boolean isMeasuring() {
        return measuring;
    }

    public long garbageBytes() {
        return compactor.unreclaimedBytes();
    }

    private void run(TaskHealth health) {
        try {
            while (running) {
                wakeUps.drainPermits();
                health.working();
                tryRound(health);

                afterRound.run();
                Thread.sleep(MIN_PAUSE_MILLIS);
                var unused = wakeUps.tryAcquire(
                        trimmer.isUnfinished() || !running ? 0 : ROUND_INTERVAL_MILLIS, TimeUnit.MILLISECONDS);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void tryRound(TaskHealth health) {
        try {
            if (database.failure() == null) {
                runRound();
                health.succeeded();
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            trimmer.reset();
            compactor.requireFullCompaction();
            exhausted = true;
            if (!StoreException.isCauseOf(e)) {
                health.failed(e);
            } else if (running && database.failure() == null && e instanceof StoreException) {
                // A compaction has failed, as on a full disk. A restart would not help.
                Supervisor.global().report("Freeing space in the store", e);
            }
        }
    }

    /** Runs one round on the calling thread. Tests call this in place of {@link #start}. */
    public void runRound() {
        long now = clock.now().elapsed();
        measuring = true;
        try {
            measure();
        } finally {
            measuring = false;
        }
        deferredCompaction.adjust(now, quota.roomBytes());
        // When the disk is too full for a flush, trimming must first shrink the memtables.
        boolean canFlush = !database.lifecycle().isIn(RocksOptions.Mode.NO_FLUSH);
        // Compact first, so that nothing is evicted for space that a compaction would free.
        if (canFlush && quota.isLow()) {
            compactor.compactNow(now);
        }
        boolean lowOnSpace = quota.isLow();
        NavigableSet<Long> neededRoom = quota.takeNeededRoom();
        List<DeletedRange> deleted = new ArrayList<>(trimmer.trim(clock.now().elapsed(), lowOnSpace));
        deleted.addAll(quotaEnforcer.enforceTopicLimits());
        deleted.forEach(compactor::add);
        boolean canEvictMore = lowOnSpace && trimmer.canEvictMore();
        long freedBytes = deleted.stream().mapToLong(DeletedRange::bytes).sum();
        boolean dropped = !canEvictMore && !neededRoom.isEmpty() && dropOldest(neededRoom, freedBytes, canFlush);
        exhausted = lowOnSpace && freedBytes < compactor.worthwhileBytes() && !canEvictMore && !dropped;
        compactor.compactIfDue(now, lowOnSpace, canFlush);
        if (now >= nextSessionExpiryAt) {
            nextSessionExpiryAt = now + SESSION_EXPIRY_INTERVAL_MILLIS;
            new ProducerSequenceStore(database).expireSessions(committer, now);
        }
    }

    /**
     * Drops undelivered messages for the largest refused request that this makes room for, and returns whether it has
     * freed anything. If even dropping everything would not make room for a request, nothing is dropped.
     */
    private boolean dropOldest(NavigableSet<Long> neededRoom, long freedBytes, boolean canFlush) {
        long droppableBytes = quotaEnforcer.droppableBytes(eviction::isExposed);
        Long needed = neededRoom.floor(roomAfterDropping(droppableBytes) + freedBytes);
        if (needed == null || needed <= quota.roomBytes() + freedBytes) {
            return false;
        }
        exhausted = false;
        // More than is needed, so that the next requests do not have to wait too.
        long extraBytes = Math.min(quota.quotaBytes() / 16, droppableBytes / 8);
        if (canFlush) {
            compactor.rewriteBlobFiles(Math.max(quota.shareBytes() / 4, extraBytes));
        }
        long shortfall = needed - quota.roomBytes() - freedBytes;
        if (shortfall <= 0) {
            return true;
        }
        List<DeletedRange> dropped = quotaEnforcer.dropOldest(shortfall + extraBytes, eviction::isExposed);
        dropped.forEach(compactor::add);
        if (canFlush && !dropped.isEmpty()) {
            compactor.compact();
        }
        return !dropped.isEmpty();
    }

    private void measure() {
        long writtenBytes = quota.bytesWrittenSinceMeasured();
        unflushedBytes += writtenBytes;
        if (writtenBytes > 0 || quota.isLow()) {
            quota.measure();
            if (unflushedBytes >= compactor.worthwhileBytes() && quota.isLow() && !quota.isDiskFull()) {
                // During a flush the same bytes are in two files. Finish it, so that no sender is refused for them.
                unflushedBytes = 0;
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
            if (database.lifecycle().isIn(RocksOptions.Mode.NO_FLUSH)) {
                // Makes the writer reopen the database in its normal mode.
                database.fail(new StoreException("the disk has room again"));
            }
        }
    }

    @Override
    public void close() {
        running = false;
        wake();
        database.lifecycle().cancelCompaction();
        Threads.join(thread);
    }
}
