package dev.sluice.store;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The quota, and the disk under it. Senders are refused short of either, which leaves a reserve for cursors, releases,
 * compaction and the ballast. Any thread may call it.
 */
public final class Space {
    private static final Logger LOG = Logger.getLogger(Space.class);
    private static final long MB = 1 << 20;
    private static final long MAX_RESERVE_BYTES = 64 * MB;
    /** The native libraries count against the quota only as far as they leave the data this much. */
    private static final long LEAST_DATA_BYTES = 16 * MB;

    private final Folder folder;
    private final long maxBytes;
    private final long libraryBytes;
    private final long quotaBytes;
    private final long reserveBytes;
    private final Ballast ballast;
    private final AtomicLong writtenSinceMeasured = new AtomicLong();
    /** The largest request that was refused since the janitor last looked. */
    private final AtomicLong wantedBytes = new AtomicLong();

    private final AtomicBoolean refusing = new AtomicBoolean();
    private volatile long measured;
    /** What the data may grow to before the disk is as good as full. */
    private volatile long diskLimit;

    Space(Folder folder, long maxBytes) {
        this.folder = folder;
        this.maxBytes = maxBytes;
        libraryBytes = Math.min(Disk.size(folder.libraries()), Math.max(0, maxBytes - LEAST_DATA_BYTES));
        quotaBytes = Math.min(maxBytes - libraryBytes, folder.diskBytes());
        reserveBytes = Math.min(quotaBytes / 4, MAX_RESERVE_BYTES);
        ballast = new Ballast(folder.ballast(), Math.min(quotaBytes / 16, 8 * MB));
        measure();
    }

    public long maxBytes() {
        return maxBytes;
    }

    /** All that counts against {@link #maxBytes}. */
    public long usedBytes() {
        return dataBytes() + libraryBytes + ballast.heldBytes();
    }

    /** What senders may still add. */
    public long freeBytes() {
        return Math.max(0, limit() - dataBytes());
    }

    /** What senders may fill, which is less than the quota on a disk that has less. */
    public long capacityBytes() {
        return Math.max(0, limit());
    }

    /** What the data may take, the reserve included. */
    long quotaBytes() {
        return quotaBytes;
    }

    long dataBytes() {
        return measured + writtenSinceMeasured.get();
    }

    Ballast ballast() {
        return ballast;
    }

    /** Whether it is time for what is merely retained to give way. */
    boolean isShort() {
        return dataBytes() + wantedBytes.get() >= limit() - Math.min(limit(), intakeLimit()) / 8;
    }

    boolean isDiskFull() {
        return dataBytes() >= diskLimit;
    }

    /** What the agent's own work may still add, the reserve included. */
    long roomBytes() {
        return Math.min(quotaBytes - ballast.heldBytes() - dataBytes(), folder.freeDiskBytes());
    }

    /** Whether the disk has room to rewrite a few files. */
    boolean mayCopy() {
        return folder.freeDiskBytes() > dataBytes() / 8;
    }

    /** Deletes may use half of the reserve, or a store that rows have filled could never be emptied. */
    void check(long moreBytes, long requestBytes, boolean onlyDeletes) {
        if (requestBytes > intakeLimit()) {
            throw new Refusal(
                    "the request is larger than the whole store; send less at once or raise sluice.store.max-size");
        }
        if (dataBytes() + moreBytes + requestBytes > limit() + (onlyDeletes ? reserveBytes / 2 : 0)) {
            wantedBytes.accumulateAndGet(requestBytes, Math::max);
            throw StoreFullException.ofStore(whyFull());
        }
    }

    /** Logs when refusals begin, and when they end. At the brim, where they come and go, it logs nothing more. */
    void noteRefusal() {
        if (!refusing.getAndSet(true)) {
            LOG.warnf("Senders are refused until there is room: %s", whyFull());
        }
    }

    void noteRelief() {
        if (!isShort() && refusing.getAndSet(false)) {
            LOG.info("The store has room again");
        }
    }

    /** Why senders are refused, from the first refusal until there is room to spare. */
    public @Nullable String refusal() {
        return refusing.get() ? whyFull() : null;
    }

    private String whyFull() {
        return diskLimit < intakeLimit()
                ? "the disk that holds the store is full"
                : "the store is full (sluice.store.max-size is " + maxBytes + " bytes)";
    }

    /** How much must go before the refused requests fit. It forgets them. */
    long takeShortfall() {
        long wanted = wantedBytes.getAndSet(0);
        return wanted == 0 ? 0 : Math.max(0, dataBytes() + wanted - limit());
    }

    void wrote(long bytes) {
        writtenSinceMeasured.addAndGet(bytes);
    }

    boolean isStale() {
        return writtenSinceMeasured.get() > 0;
    }

    synchronized void measure() {
        long counted = writtenSinceMeasured.get();
        measured = Disk.size(folder.database()) + Disk.size(folder.damaged());
        writtenSinceMeasured.addAndGet(-counted);
        measureDisk();
    }

    /** Other programs use the disk too, so this is due even when nothing was written. */
    synchronized void measureDisk() {
        // Flushes and compactions need room in step with what there is to rewrite.
        long headroom = Math.min(reserveBytes * 3 / 4, dataBytes() / 2 + MB);
        diskLimit = dataBytes() + folder.freeDiskBytes() - ballast.missingBytes() - headroom;
    }

    private long limit() {
        return Math.min(intakeLimit(), diskLimit);
    }

    private long intakeLimit() {
        return quotaBytes - reserveBytes;
    }
}
