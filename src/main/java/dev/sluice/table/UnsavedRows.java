package dev.sluice.table;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.Store;
import dev.sluice.store.disk.DiskQuota;

/**
 * Accounts for the rows that all local tables have applied and not yet saved. One group of rows fills while the group
 * before it is being saved. Together they take at most two thirds of the tables' pool, and leave the rest to mirrors.
 * Thread-safe.
 */
final class UnsavedRows implements AutoCloseable {
    private static final int STEPS_PER_GROUP = 4;

    private final MemoryPool.Reservation reservation;
    private final long maxBytes;
    private final DiskQuota quota;
    private long fillingBytes;

    UnsavedRows(Store store) {
        MemoryPool pool = store.memory().tables();
        reservation = pool.charge(0);
        maxBytes = pool.capacity() * 2 / 3;
        quota = store.quota();
    }

    /**
     * Two groups must fit into the part of a small quota that senders leave to the tables. A reload can change that.
     */
    private long groupBytes() {
        return Math.min(maxBytes / 2, quota.quotaBytes() / 48);
    }

    long stepBytes() {
        return groupBytes() / STEPS_PER_GROUP;
    }

    long bytes() {
        return reservation.bytes();
    }

    /** Reserves the memory of one step, unless there are too many unsaved rows. {@link #endStep} must follow. */
    synchronized boolean tryBeginStep(long stepBytes) {
        boolean hasRoom = bytes() + stepBytes / 2 <= maxBytes;
        if (hasRoom) {
            reservation.resize(bytes() + stepBytes);
        }
        return hasRoom;
    }

    /** Replaces the step's reservation by the size of the rows that it has applied. */
    synchronized void endStep(long stepBytes, long appliedBytes) {
        reservation.resize(bytes() - stepBytes + appliedBytes);
        fillingBytes += appliedBytes;
    }

    /** Returns whether rows that cannot be saved may be added, which must leave memory for the other tables. */
    boolean canKeep(long bytes) {
        // These rows are saved into the quota's reserve if their table has to skip messages.
        return bytes() + bytes <= Math.min(maxBytes / 2, quota.quotaBytes() / 16);
    }

    synchronized boolean isGroupFull() {
        return fillingBytes >= groupBytes();
    }

    synchronized void startNewGroup() {
        fillingBytes = 0;
    }

    /** Releases the memory of rows that are saved, or whose table is closed. */
    synchronized void release(long bytes) {
        reservation.resize(bytes() - bytes);
    }

    @Override
    public void close() {
        reservation.close();
    }
}
