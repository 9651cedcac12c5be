package dev.sluice.upstream.kafka.mirror;

import dev.sluice.runtime.MemoryPool;
import org.jspecify.annotations.Nullable;

/** The memory of one broker's fetch response, from when its size is known until it has been decoded. */
final class ResponseMemory implements AutoCloseable {
    /** Smaller responses never wait, so that mirrors which are loading do not delay those that are up to date. */
    private static final int SMALL_BYTES = 16 << 10;

    private final MemoryPool pool;
    private final Runnable onGranted;
    private MemoryPool.@Nullable Reservation reservation;

    ResponseMemory(MemoryPool pool, Runnable onGranted) {
        this.pool = pool;
        this.onGranted = onGranted;
    }

    /** Returns whether the response may be read now. If not, it has a place in the queue. */
    boolean tryReserve(int bytes) {
        if (bytes <= SMALL_BYTES) {
            return true;
        }
        if (reservation == null) {
            reservation = pool.reserve(bytes, onGranted);
        }
        return reservation.isGranted();
    }

    boolean isWaiting() {
        return reservation != null && !reservation.isGranted();
    }

    /** Releases the memory. The instance then serves the next response. */
    @Override
    public void close() {
        if (reservation != null) {
            reservation.close();
            reservation = null;
        }
    }
}
