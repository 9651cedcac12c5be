package dev.sluice.runtime;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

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

    private final long maxBytes;
    private final long youngBytes;
    private final LongSupplier privateBytes;
    private final LongSupplier heapBytes;
    private final Consumer<NextCollection> collector;
    private final Runnable collectNow;

    /** What will soon be allocated outside the heap, and so is not measured yet. */
    private final AtomicLong expectedBytes = new AtomicLong();

    // Guarded by this.
    private NextCollection next = NextCollection.YOUNG;
    /** The size of the heap after the last full collection. */
    private long liveBytes;

    /**
     * @param heapBytes measures the objects in the heap, including those that are garbage
     * @param collector is told whenever the kind of the next collection changes
     * @param collectNow runs a full collection
     */
    MemoryLimit(
            long maxBytes,
            long youngBytes,
            LongSupplier privateBytes,
            LongSupplier heapBytes,
            Consumer<NextCollection> collector,
            Runnable collectNow) {
        this.maxBytes = maxBytes;
        this.youngBytes = youngBytes;
        this.privateBytes = privateBytes;
        this.heapBytes = heapBytes;
        this.collector = collector;
        this.collectNow = collectNow;
        collector.accept(next);
    }

    /** Collects garbage if these bytes would leave little room. Returns whether they fit beside a young generation. */
    synchronized boolean makeRoomFor(long bytes) {
        long room = roomBytes() - bytes;
        if (room >= 2 * youngBytes) {
            return true;
        }
        // A smaller step is too frequent to collect for each time. It leaves that to the next collection if it can.
        if (bytes >= MemoryBudget.LARGE_BYTES || room < youngBytes) {
            collect();
            room = roomBytes() - bytes;
        }
        if (room < 2 * youngBytes) {
            setNext(NextCollection.RELEASING);
        }
        return room >= youngBytes;
    }

    /** Counts these bytes as used until the result is closed, which must happen exactly once. */
    Registration expect(long bytes) {
        expectedBytes.addAndGet(bytes);
        return () -> expectedBytes.addAndGet(-bytes);
    }

    /** Collects all garbage, and returns the free memory to the system. */
    synchronized void collect() {
        setNext(NextCollection.RELEASING);
        collectNow.run();
        afterCollection();
    }

    /** Chooses the kind of the next collection, and returns it. */
    synchronized NextCollection afterCollection() {
        long heap = heapBytes.getAsLong();
        liveBytes = next == NextCollection.YOUNG ? Math.min(liveBytes, heap) : heap;
        if (roomBytes() < 2 * youngBytes) {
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
            collector.accept(kind);
            next = kind;
        }
    }

    private long roomBytes() {
        return maxBytes - privateBytes.getAsLong() - expectedBytes.get();
    }
}
