package dev.sluice.forward;

import dev.sluice.runtime.MemoryPool;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The memory for batches in flight, which all clusters share. Half of the pool is divided equally, and a cluster may
 * always use its part for ordinary batches. So a stalled cluster holds up no other, and a cluster that waits for room
 * is woken by its own acks.
 *
 * <p>A batch with a large message may not fit that part. Clusters then take turns, and may overdraw the pool so far
 * that one stalled cluster leaves room for another. Thread-safe.
 */
final class ForwardingMemory {
    /** How often a cluster must ask again while it waits for its turn. */
    static final long POLL_MILLIS = 50;

    /** A cluster that has not asked for this long has lost its link, or no longer has the message. */
    private static final long TURN_EXPIRY_MILLIS = 1_000;

    private static final long MAX_ORDINARY_BATCH_BYTES = 1 << 20;

    private final MemoryPool pool;
    private volatile long guaranteedBytes;

    /** When each waiting cluster last asked, in the order of their turns. */
    private final Map<Share, Long> waiting = new LinkedHashMap<>();

    ForwardingMemory(MemoryPool pool, int clusters) {
        this.pool = pool;
        divideAmong(clusters);
    }

    void divideAmong(int clusters) {
        guaranteedBytes = pool.capacity() / 2 / Math.max(1, clusters);
    }

    Share newShare() {
        return new Share();
    }

    private synchronized boolean isTurnOf(Share share, long now) {
        waiting.put(share, now);
        waiting.values().removeIf(askedAt -> now - askedAt > TURN_EXPIRY_MILLIS);
        return waiting.keySet().iterator().next() == share && pool.usedBytes() <= pool.capacity() * 3 / 2;
    }

    /** One cluster's use of the pool. Confined to that cluster's thread. */
    final class Share {
        private final MemoryPool.Reservation reservation = pool.charge(0);
        private int largeBatches;

        /** Changes only while nothing is in flight, so that a batch is released as the kind that it was added as. */
        private long largeAboveBytes;

        boolean hasRoom() {
            return reservation.bytes() < guaranteedBytes || !pool.isOverdrawn();
        }

        /** Returns whether a batch of this size may be sent now. A cluster overdraws with one large batch at most. */
        boolean fits(long bytes, long now) {
            return !isLarge(bytes)
                    || pool.usedBytes() + bytes <= pool.capacity()
                    || (largeBatches == 0 && isTurnOf(this, now));
        }

        /** Reserves memory for a batch that has just been read, or returns false if the batch must wait. */
        boolean tryAdd(long bytes, long now) {
            synchronized (ForwardingMemory.this) {
                if (!fits(bytes, now)) {
                    return false;
                }
                if (isLarge(bytes)) {
                    largeBatches++;
                    waiting.remove(this);
                }
                reservation.resize(reservation.bytes() + bytes);
                return true;
            }
        }

        void release(long bytes) {
            largeBatches -= isLarge(bytes) ? 1 : 0;
            reservation.resize(reservation.bytes() - bytes);
        }

        void releaseAll() {
            largeBatches = 0;
            reservation.resize(0);
        }

        private boolean isLarge(long bytes) {
            if (reservation.bytes() == 0) {
                largeAboveBytes = Math.max(guaranteedBytes, MAX_ORDINARY_BATCH_BYTES);
            }
            return bytes > largeAboveBytes;
        }
    }
}
