package dev.sluice.runtime;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Decides when garbage must be collected, so that the private memory of the process stays within its limit. The
 * collector cannot decide that, because it does not see what RocksDB, Netty and the compressors allocate. Thread-safe.
 *
 * <p>Between two collections, the heap grows by at most its young generation. A young collection may copy as much
 * again, while a full one compacts in place. So young collections are allowed only while there is room for both.
 */
final class MemoryLimit {
    /** The kind of collection that runs when the young generation is next full. */
    enum NextCollection {
        YOUNG,
        FULL,
        /** A full collection that also returns all free memory to the system. */
        RELEASING
    }

    /** The process whose memory is limited. Tests have a model of it. */
    interface LimitedProcess {
        long privateBytes();

        /** Returns the size of all objects in the heap, including those that are garbage. */
        long heapBytes();

        void setNextCollection(NextCollection next);

        /** Lets go of the buffers that are kept for reuse. */
        void dropBuffers();

        /** Runs a full collection. */
        void collect();

        long nanoTime();
    }

    /** RocksDB flushes and compacts what a large step has written within about this time. */
    private static final long LARGE_WORK_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final long maxBytes;
    private final long youngBytes;
    private final long largeWorkBytes;
    private final LimitedProcess process;

    /** What will soon be allocated outside the heap, and so is not measured yet. */
    private final AtomicLong expectedBytes = new AtomicLong();

    // Guarded by this.
    private NextCollection next = NextCollection.YOUNG;
    /** The size of the heap after the last full collection. */
    private long liveBytes;

    private long largeWorkEndsAtNanos;

    MemoryLimit(MemoryBudget budget, LimitedProcess process) {
        this.maxBytes = budget.maxBytes();
        this.youngBytes = budget.youngBytes();
        this.largeWorkBytes = budget.large().capacity();
        this.process = process;
        this.largeWorkEndsAtNanos = process.nanoTime();
        process.setNextCollection(next);
    }

    /**
     * Collects garbage if these bytes would leave little room. Returns whether they leave room for a young generation,
     * and for a little that other work adds meanwhile.
     */
    synchronized boolean makeRoomFor(long bytes) {
        boolean isLarge = bytes >= MemoryBudget.LARGE_BYTES;
        if (isLarge) {
            largeWorkEndsAtNanos = process.nanoTime() + LARGE_WORK_NANOS;
        }
        long room = roomBytes() - bytes;
        if (room >= wantedRoomBytes()) {
            return true;
        }
        long neededRoom = youngBytes + youngBytes / 4;
        if (room < neededRoom) {
            process.dropBuffers();
        }
        // Otherwise the garbage is left to the next collection.
        if (room < neededRoom || (isLarge && (room < 2 * youngBytes || process.heapBytes() - liveBytes > youngBytes))) {
            collect();
            room = roomBytes() - bytes;
        }
        if (room < wantedRoomBytes()) {
            setNext(NextCollection.RELEASING);
        }
        return room >= neededRoom;
    }

    /** Counts these bytes as used until the result is closed, which must happen exactly once. */
    Registration expect(long bytes) {
        expectedBytes.addAndGet(bytes);
        return () -> expectedBytes.addAndGet(-bytes);
    }

    /** Collects all garbage, and returns the free memory to the system. */
    synchronized void collect() {
        setNext(NextCollection.RELEASING);
        process.collect();
        afterCollection();
    }

    /** Chooses the kind of the next collection, and returns it. */
    synchronized NextCollection afterCollection() {
        long heap = process.heapBytes();
        liveBytes = next == NextCollection.YOUNG ? Math.min(liveBytes, heap) : heap;
        if (roomBytes() < wantedRoomBytes()) {
            setNext(NextCollection.RELEASING);
        } else {
            // A full collection takes time in proportion to the live objects, so it waits for garbage in proportion.
            boolean hasGrown = heap - liveBytes > Math.max(youngBytes, liveBytes) / 2;
            setNext(hasGrown ? NextCollection.FULL : NextCollection.YOUNG);
        }
        return next;
    }

    private void setNext(NextCollection kind) {
        if (kind != next) {
            process.setNextCollection(kind);
            next = kind;
        }
    }

    /**
     * Returns the room that garbage must leave. RocksDB copies a large value several times whenever it reads, flushes
     * or compacts it, without notice and faster than a collection could make room.
     */
    private long wantedRoomBytes() {
        return 2 * youngBytes + (process.nanoTime() - largeWorkEndsAtNanos < 0 ? largeWorkBytes : 0);
    }

    private long roomBytes() {
        return maxBytes - process.privateBytes() - expectedBytes.get();
    }
}
