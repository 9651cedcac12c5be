package dev.sluice.store;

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
final class Janitor implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(Janitor.class);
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
    private final Trimmer trimmer;
    private final Thread thread = new Thread(this::run, "sluice-janitor");
    private final Shedder shedder;
    private final Damage damage;
    private final Semaphore calls = new Semaphore(0);
    private volatile boolean running;
    /** Space was short in the last round, and nothing could be freed. */
    private volatile boolean exhausted;

    private final AtomicLongArray deletedBytes = new AtomicLongArray(Family.values().length);

    // Owned by the janitor's thread.
    private final Map<Integer, Trimmer.Trimmed> trimmed = new HashMap<>();
    private long garbageBytes;
    private long lastGarbageAt;
    private long nextMarksAt;
    /** The last run may have deleted more than it gave back. */
    private boolean inherited = true;

    private boolean complained;

    Janitor(Store store, Database database, Readers readers, Damage damage) {
        this.store = store;
        this.database = database;
        this.trimmer = new Trimmer(store, readers);
        this.shedder = new Shedder(store, readers);
        this.damage = damage;
    }

    void start() {
        running = true;
        thread.start();
    }

    void wake() {
        calls.release();
    }

    /** A topic is at its own size, and a request needs this much more of it. */
    void wanted(String topic, long bytes) {
        shedder.wanted(topic, bytes);
        wake();
    }

    /** Whether a request that finds the store full would do well to wait for the next round. */
    boolean mayMakeRoom() {
        return running && database.trouble() == null && (!exhausted || shedder.hasDroppable());
    }

    /** Notes bytes that were deleted outside the log. */
    void deleted(Family family, long bytes) {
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
            if (database.trouble() == null) {
                tick();
                complained = false;
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            trimmer.startAfresh();
            exhausted = true;
            // What was deleted may not have been given back.
            inherited = true;
            if (!complained && running && database.trouble() == null) {
                LOG.errorf("Cannot tidy the store: %s", e.getMessage());
            }
            complained = true;
        }
    }

    void tick() {
        long now = store.clocks().now().elapsed();
        Space space = store.space();
        measure(space);
        // With no room to flush, trimming must first empty the memory that would be flushed.
        boolean mayFlush = !database.isIn(Tuning.Mode.FRUGAL);
        // Garbage goes first: nothing is shed for space that is only waiting to be given back.
        if (mayFlush && space.isShort() && (inherited || garbageBytes > 0)) {
            reclaim();
        } else if (mayFlush && space.isShort()) {
            unpin();
        }
        boolean shortOfSpace = space.isShort();
        long shortfall = space.takeShortfall();
        List<Trimmer.Trimmed> deleted = new ArrayList<>(trimmer.round(shortOfSpace));
        deleted.addAll(shedder.holdTopicsToSize());
        if (deleted.stream().mapToLong(Trimmer.Trimmed::bytes).sum() < shortfall) {
            // Some to spare, so that the next senders need not wait too.
            deleted.addAll(shedder.dropOldest(shortfall + space.quotaBytes() / 16));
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
            store.marks().expireSessions(store);
        }
    }

    private void measure(Space space) {
        if (space.isStale() || space.isShort()) {
            boolean written = space.isStale();
            space.measure();
            if (written && space.isShort() && !space.isDiskFull()) {
                // During a flush the same bytes are in two files, and must not get a sender refused.
                database.flush();
                space.measure();
            }
        }
        space.measureDisk();
        space.noteRelief();
        if (space.isShort()) {
            damage.shrinkTo(space.quotaBytes() / 4);
        }
        if (!space.isDiskFull()) {
            space.ballast().restore();
            if (database.isIn(Tuning.Mode.FRUGAL)) {
                database.fail(new StoreException("the disk has room again"));
            }
        }
    }

    private void remember(Trimmer.Trimmed more) {
        deleted(Family.LOG, more.bytes());
        trimmed.merge(
                more.topicId(),
                more,
                (a, b) -> new Trimmer.Trimmed(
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
        Set<Family> families = EnumSet.noneOf(Family.class);
        for (Family family : Family.values()) {
            // Tables can be large, so they are left to RocksDB's own pace for as long as there is room.
            if ((deletedBytes.getAndSet(family.ordinal(), 0) > 0 || inherited)
                    && (family != Family.ROWS || store.space().isShort())) {
                families.add(family);
            }
        }
        garbageBytes = 0;
        database.flush();
        if (!inherited && families.remove(Family.LOG)) {
            trimmed.forEach((topic, range) ->
                    database.compact(Family.LOG, Keys.batch(topic, range.first()), Keys.batch(topic, range.end())));
        }
        families.forEach(family -> database.compact(family, null, null));
        trimmed.clear();
        inherited = false;
        store.space().measure();
        unpin();
    }

    /** A stuck topic can pin blob files that it shares with others. What is live in them is copied, as room allows. */
    private void unpin() {
        Space space = store.space();
        long tolerated = space.isShort() ? space.quotaBytes() / 16 : Math.max(PLENTY_BYTES, space.dataBytes() / 2);
        for (int step = 0; step < UNPIN_STEPS && space.mayCopy() && database.pinnedBlobBytes() > tolerated; step++) {
            double room = (double) space.roomBytes() / space.dataBytes();
            database.rewriteOldestBlobs(Math.max(1.0 / UNPIN_STEPS, Math.min(1, room / 2)));
            space.measure();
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
