package dev.sluice.store.disk;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The quota, and the disk under it. Senders are refused short of either, which leaves a reserve for cursors, releases,
 * compaction and the ballast. Any thread may call it.
 */
public final class DiskQuota {
    private static final Logger LOG = Logger.getLogger(DiskQuota.class);
    private static final long MB = 1 << 20;
    private static final long MAX_RESERVE_BYTES = 64 * MB;
    /** The native libraries count against the quota only as far as they leave the data this much. */
    private static final long MIN_DATA_BYTES = 16 * MB;

    private final StoreDirectory directory;
    private final long maxBytes;
    private final long libraryBytes;
    private final long quotaBytes;
    private final long reserveBytes;
    private final ReserveFile reserveFile;
    private final AtomicLong writtenSinceMeasured = new AtomicLong();
    /** The largest request that was refused since the janitor last looked. */
    private final AtomicLong largestRefusedBytes = new AtomicLong();

    private final AtomicBoolean refusing = new AtomicBoolean();
    private volatile long measuredBytes;
    /** What the data may grow to before the disk is as good as full. */
    private volatile long diskLimitBytes;

    public DiskQuota(StoreDirectory directory, long maxBytes) {
        this.directory = directory;
        this.maxBytes = maxBytes;
        libraryBytes = Math.min(DiskFiles.size(directory.libraries()), Math.max(0, maxBytes - MIN_DATA_BYTES));
        quotaBytes = Math.min(maxBytes - libraryBytes, directory.diskBytes());
        reserveBytes = Math.min(quotaBytes / 4, MAX_RESERVE_BYTES);
        reserveFile = new ReserveFile(directory.reserveFile(), Math.min(quotaBytes / 16, 8 * MB));
        measure();
    }

    public long maxBytes() {
        return maxBytes;
    }

    /** All that counts against {@link #maxBytes}. */
    public long usedBytes() {
        return dataBytes() + libraryBytes + reserveFile.sizeBytes();
    }

    /** What senders may still add. */
    public long freeBytes() {
        return Math.max(0, limitBytes() - dataBytes());
    }

    /** What senders may fill, which is less than the quota on a disk that has less. */
    public long capacityBytes() {
        return Math.max(0, limitBytes());
    }

    /** What the data may take, the reserve included. */
    public long quotaBytes() {
        return quotaBytes;
    }

    public long dataBytes() {
        return measuredBytes + writtenSinceMeasured.get();
    }

    public ReserveFile reserveFile() {
        return reserveFile;
    }

    /** Whether it is time for what is merely retained to give way. */
    public boolean isLow() {
        return dataBytes() + largestRefusedBytes.get() >= limitBytes() - Math.min(limitBytes(), intakeLimitBytes()) / 8;
    }

    public boolean isDiskFull() {
        return dataBytes() >= diskLimitBytes;
    }

    /** What the agent's own work may still add, the reserve included. */
    public long headroomBytes() {
        return Math.min(quotaBytes - reserveFile.sizeBytes() - dataBytes(), directory.freeDiskBytes());
    }

    /** Whether the disk has room to rewrite a few files. */
    public boolean canRewriteFiles() {
        return directory.freeDiskBytes() > dataBytes() / 8;
    }

    /** Deletes may use half of the reserve, or a store that rows have filled could never be emptied. */
    public void check(long moreBytes, long requestBytes, boolean onlyDeletes) {
        if (requestBytes > intakeLimitBytes()) {
            throw new RefusedException(
                    "the request is larger than the whole store; send less at once or raise sluice.store.max-size");
        }
        if (dataBytes() + moreBytes + requestBytes > limitBytes() + (onlyDeletes ? reserveBytes / 2 : 0)) {
            largestRefusedBytes.accumulateAndGet(requestBytes, Math::max);
            throw StoreFullException.ofStore(fullReason());
        }
    }

    /** Logs when refusals begin, and when they end. At the brim, where they come and go, it logs nothing more. */
    public void startRefusing() {
        if (!refusing.getAndSet(true)) {
            LOG.warnf("Senders are refused until there is room: %s", fullReason());
        }
    }

    public void stopRefusingIfRoom() {
        if (!isLow() && refusing.getAndSet(false)) {
            LOG.info("The store has room again");
        }
    }

    /** Why senders are refused, from the first refusal until there is room to spare. */
    public @Nullable String refusalReason() {
        return refusing.get() ? fullReason() : null;
    }

    private String fullReason() {
        return diskLimitBytes < intakeLimitBytes()
                ? "the disk that holds the store is full"
                : "the store is full (sluice.store.max-size is " + maxBytes + " bytes)";
    }

    /** How much must go before the refused requests fit. It forgets them. */
    public long takeShortfall() {
        long wanted = largestRefusedBytes.getAndSet(0);
        return wanted == 0 ? 0 : Math.max(0, dataBytes() + wanted - limitBytes());
    }

    public void recordWrite(long bytes) {
        writtenSinceMeasured.addAndGet(bytes);
    }

    public boolean isStale() {
        return writtenSinceMeasured.get() > 0;
    }

    public synchronized void measure() {
        long counted = writtenSinceMeasured.get();
        measuredBytes = DiskFiles.size(directory.database()) + DiskFiles.size(directory.damaged());
        writtenSinceMeasured.addAndGet(-counted);
        measureDisk();
    }

    /** Other programs use the disk too, so this is due even when nothing was written. */
    public synchronized void measureDisk() {
        // Flushes and compactions need room in step with what there is to rewrite.
        long headroom = Math.min(reserveBytes * 3 / 4, dataBytes() / 2 + MB);
        diskLimitBytes = dataBytes() + directory.freeDiskBytes() - reserveFile.missingBytes() - headroom;
    }

    private long limitBytes() {
        return Math.min(intakeLimitBytes(), diskLimitBytes);
    }

    private long intakeLimitBytes() {
        return quotaBytes - reserveBytes;
    }
}
