package dev.sluice.forward;

import dev.sluice.runtime.MemoryPool;

/**
 * One cluster's use of the memory pool that all clusters share. Half of the pool is divided equally, and a cluster may
 * always use its part of that half. So a stalled cluster holds up no other, and a cluster that waits for room is woken
 * by its own acks. Confined to the forwarder's thread.
 */
final class WindowMemory {
    /** A batch that takes more than this has a large message, and cannot be made smaller. */
    private static final long MAX_ORDINARY_BATCH_BYTES = 1 << 20;

    private final MemoryPool pool;
    private final MemoryPool.Reservation reservation;
    private final long guaranteedBytes;

    WindowMemory(MemoryPool pool, int clusters) {
        this.pool = pool;
        this.reservation = pool.charge(0);
        this.guaranteedBytes = pool.capacity() / 2 / clusters;
    }

    boolean hasRoom() {
        return reservation.bytes() < guaranteedBytes || !pool.isOverdrawn();
    }

    /** The pool may be overdrawn by half, so that a second cluster can send a large message while one is stalled. */
    boolean hasRoomForLargeBatch() {
        return pool.usedBytes() <= pool.capacity() * 3 / 2;
    }

    /** Reserves memory for a batch that has just been read, or returns false if the batch must wait. */
    boolean tryAdd(long bytes) {
        synchronized (pool) {
            boolean fits = bytes <= Math.max(guaranteedBytes, MAX_ORDINARY_BATCH_BYTES) || hasRoomForLargeBatch();
            if (fits) {
                reservation.resize(reservation.bytes() + bytes);
            }
            return fits;
        }
    }

    void release(long bytes) {
        reservation.resize(reservation.bytes() - bytes);
    }

    void releaseAll() {
        reservation.resize(0);
    }
}
