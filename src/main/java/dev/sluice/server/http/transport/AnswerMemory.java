package dev.sluice.server.http.transport;

import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.disk.StoreFullException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Reserves the memory for the parts of one answer. Thread-safe.
 *
 * <p>The size of a part is known only once it has been read from the store. So each reservation is made for the size of
 * earlier parts, of this answer or of others from the same path, and is corrected afterwards. A surprise overdraws the
 * pool, and no further part is then read until a client has caught up or given way.
 */
public final class AnswerMemory implements AutoCloseable {
    /** Larger parts belong in the large pool, so that a few of them cannot hold up all ordinary answers. */
    private static final int ORDINARY_BYTES = 512 << 10;

    /** A large message is read, decompressed and encoded. */
    private static final int COPIES = 3;

    /** The paths whose answers have lately had large parts. Thread-safe. */
    public static final class LargeParts {
        private static final int MAX_PATHS = 256;
        private static final long REMEMBERED_NANOS = TimeUnit.MINUTES.toNanos(1);

        private record Seen(long bytes, long atNanos) {}

        /** By the path's hash code, since a path may be long. A collision only reserves too much. */
        private final Map<Integer, Seen> byPath = new ConcurrentHashMap<>();

        public boolean contains(String path) {
            return expectedBytes(path) > 0;
        }

        private long expectedBytes(String path) {
            Seen seen = byPath.isEmpty() ? null : byPath.get(path.hashCode());
            return seen != null && System.nanoTime() - seen.atNanos < REMEMBERED_NANOS ? seen.bytes : 0;
        }

        private void record(String path, long bytes) {
            if (byPath.size() >= MAX_PATHS) {
                byPath.clear();
            }
            if (bytes >= expectedBytes(path)) {
                byPath.put(path.hashCode(), new Seen(bytes, System.nanoTime()));
            }
        }
    }

    private final MemoryBudget budget;
    private final LargeParts largeParts;
    private final String path;
    private MemoryPool.@Nullable Reservation reservation;
    private long lastPartBytes;
    private boolean closed;

    public AnswerMemory(MemoryBudget budget, LargeParts largeParts, String path) {
        this.budget = budget;
        this.largeParts = largeParts;
        this.path = path;
    }

    /** Returns how much it takes to read and encode a large part. */
    public static long toRead(long partBytes) {
        return COPIES * partBytes;
    }

    /**
     * Returns whether the next part may be read now. Otherwise {@code retry} runs when this should be called again,
     * unless the answer is closed.
     *
     * @param urgent whether the client has read everything so far, and so goes ahead of those that may be stalling
     */
    public synchronized boolean reserve(boolean urgent, Runnable retry) {
        if (closed) {
            return false;
        }
        long expected = Math.max(lastPartBytes, largeParts.expectedBytes(path));
        MemoryPool pool = poolFor(expected);
        long bytes = pool == budget.large() ? toRead(expected) : Math.max(expected, ResponsePart.PIECE_BYTES);
        // Since the grant, another answer may have found that parts are larger than this one expected.
        if (reservation == null || reservation.bytes() < bytes || isOverdrawnByOthers(reservation)) {
            release();
            reservation = urgent && pool == budget.answers()
                    ? pool.reserveWithPriority(bytes, retry)
                    : pool.reserve(bytes, retry);
            return !reservation.hasWaited();
        }
        if (reservation.isWithoutRoom()) {
            throw StoreFullException.ofMemory();
        }
        return true;
    }

    private static boolean isOverdrawnByOthers(MemoryPool.Reservation own) {
        return own.pool().isOverdrawn() && own.pool().usedBytes() > own.bytes();
    }

    /** Accounts for a part that has been read, if there is room. Otherwise the caller must drop the part. */
    public synchronized boolean tryHold(ResponsePart part) {
        MemoryPool pool = record(part);
        // The part was read into the memory's headroom, and must not stay there.
        reservation = pool == budget.large() && Heap.isTight() ? null : pool.tryReserve(lastPartBytes);
        return reservation != null;
    }

    /** Accounts for a part that has been read, even if that overdraws a pool. */
    public synchronized void hold(ResponsePart part) {
        if (closed) {
            return;
        }
        MemoryPool pool = record(part);
        if (reservation != null && reservation.pool() == pool) {
            reservation.resize(lastPartBytes);
            return;
        }
        MemoryPool.Reservation moved = pool.tryReserve(lastPartBytes);
        MemoryPool.Reservation held = moved != null ? moved : budget.answers().charge(lastPartBytes);
        release();
        reservation = held;
    }

    /** Remembers the part's size for later reservations, and returns its pool. */
    private MemoryPool record(ResponsePart part) {
        lastPartBytes = part.memoryBytes();
        MemoryPool pool = poolFor(lastPartBytes);
        if (pool == budget.large()) {
            largeParts.record(path, lastPartBytes);
        }
        return pool;
    }

    private MemoryPool poolFor(long partBytes) {
        return partBytes > ORDINARY_BYTES ? budget.large() : budget.answers();
    }

    /** Returns whether others wait for the memory that this answer holds. */
    public synchronized boolean isWanted() {
        return reservation != null && reservation.pool().hasWaiters();
    }

    /** Releases the memory of a part that has been written. */
    public synchronized void release() {
        if (reservation != null) {
            reservation.close();
            reservation = null;
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        release();
    }
}
