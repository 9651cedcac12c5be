package dev.sluice.runtime;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Keeps the private memory of the process within its limit. The garbage collector cannot do that alone, because it does
 * not see what RocksDB, Netty and the compressors allocate. Thread-safe.
 *
 * <p>Neither garbage nor large work may use the {@linkplain MemoryBudget#headroomBytes headroom}, which is for what is
 * allocated between two measurements. As the memory nears the headroom, the process is first {@linkplain #isTight
 * tight}, and then {@linkplain #isShort short}.
 */
final class MemoryLimit {
    /** The process whose memory is limited. Tests have a model of it. */
    interface LimitedProcess {
        long privateBytes();

        /** Returns the size of all objects in the heap, including those that are garbage. */
        long heapBytes();

        /**
         * Tells the collector what to do whenever the young generation is full, until this is called again.
         *
         * @param fullAboveBytes a heap that is larger than this gets a full collection
         * @param releases whether each collection returns all free memory to the system
         */
        void steerCollector(long fullAboveBytes, boolean releases);

        /** Lets go of the buffers that are kept for reuse. */
        void dropBuffers();

        /** Runs a full collection. */
        void collect();

        long nanoTime();
    }

    /**
     * A shortage outlasts the refusal by this time, so that stalled clients have given way when the work is retried.
     */
    static final long SHORTAGE_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** After a collection that did not make the room, ordinary work is refused for this long without another one. */
    static final long COLLECTION_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    /** Refused clients keep retrying, so they cause a collection only this often. */
    static final long RECHECK_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final long usableBytes;
    private final long youngBytes;
    private final long outsideHeapBytes;
    private final LimitedProcess process;

    /** What will soon be allocated outside the heap, and so is not measured yet. */
    private final AtomicLong expectedBytes = new AtomicLong();

    /** What the connections that are accepted, but not yet served, will allocate. */
    private final AtomicLong expectedConnectionBytes = new AtomicLong();

    // Written under this object's lock.
    private volatile boolean isTight;
    private volatile boolean isShort;

    // Guarded by this.
    /** The size of the heap after the last full collection. */
    private long liveBytes;

    /** The size of the heap after the last collection of any kind, so it may include garbage. */
    private long heapBytesAfterCollection;

    private long roomBytesAfterCollection;
    private boolean isNextCollectionFull;
    private long collectedAtNanos;
    private long refusedAtNanos;
    private long collectedInVainAtNanos;

    MemoryLimit(MemoryBudget budget, LimitedProcess process) {
        this.usableBytes = budget.maxBytes() - budget.headroomBytes();
        this.youngBytes = budget.youngBytes();
        this.outsideHeapBytes = budget.maxBytes() - budget.heapBytes();
        this.process = process;
        refusedAtNanos = collectedInVainAtNanos = process.nanoTime() - SHORTAGE_NANOS;
        recordCollection();
        measure();
    }

    /** Returns whether there is no room for a young collection, which may copy the whole young generation. */
    boolean isTight() {
        return isTight;
    }

    /** Returns whether the headroom is in use, or work has lately found no room. */
    boolean isShort() {
        return isShort;
    }

    /** Returns whether these bytes leave the headroom free. It only measures, and so does not block. */
    boolean hasRoomFor(long bytes) {
        return roomBytes() >= bytes;
    }

    /** Like {@link #hasRoomFor}, but collects garbage if that is necessary. */
    synchronized boolean makeRoomFor(long bytes) {
        long room = roomBytes() - bytes;
        boolean mayCollect = bytes >= MemoryBudget.LARGE_BYTES
                || process.nanoTime() - collectedInVainAtNanos >= COLLECTION_PAUSE_NANOS;
        if (room < 0 && mayCollect) {
            collect();
            room = roomBytes() - bytes;
            collectedInVainAtNanos = room < 0 ? process.nanoTime() : collectedInVainAtNanos;
        }
        refusedAtNanos = room < 0 ? process.nanoTime() : refusedAtNanos;
        // Bytes that are refused are not allocated. Counting them would turn every collection into a full one.
        steer(room < 0 ? room + bytes : room);
        return room >= 0;
    }

    /**
     * Call this before a read whose size is unknown. Memory that cannot be refused, such as that of topics and connections, may have
     * taken a part of the headroom. The garbage must then give way, because a full young generation and the largest read no longer fit together.
     */
    synchronized void makeRoomForRead() {
        long toleratedGarbageBytes = youngBytes / 4;
        if (roomBytes() + youngBytes < toleratedGarbageBytes
                && process.heapBytes() - liveBytes > toleratedGarbageBytes) {
            collect();
        }
    }

    /** A connection's memory lasts and is in no pool, so none may be added once the headroom is in use. */
    synchronized boolean hasRoomForConnection() {
        long room = roomBytesAfterCollection - expectedConnectionBytes.get();
        // Only a collection shows that connections have closed, or whether the heap has grown by garbage alone.
        boolean isRoomInDoubt = room < 0
                ? process.nanoTime() - collectedAtNanos >= RECHECK_NANOS
                : process.heapBytes() - heapBytesAfterCollection > room + youngBytes / 2;
        if (isRoomInDoubt) {
            collect();
        }
        return roomBytesAfterCollection >= expectedConnectionBytes.get();
    }

    /** Counts these bytes against further connections until the result is closed, which must happen exactly once. */
    Registration expectConnection(long bytes) {
        return addUntilClosed(expectedConnectionBytes, bytes);
    }

    /** Counts these bytes as used until the result is closed, which must happen exactly once. */
    Registration expect(long bytes) {
        return addUntilClosed(expectedBytes, bytes);
    }

    private static Registration addUntilClosed(AtomicLong counter, long bytes) {
        counter.addAndGet(bytes);
        return () -> counter.addAndGet(-bytes);
    }

    /** Collects all garbage and the buffers that are kept for reuse, and returns the free memory to the system. */
    synchronized void collect() {
        process.dropBuffers();
        process.steerCollector(0, true);
        process.collect();
        liveBytes = process.heapBytes();
        isNextCollectionFull = false;
        recordCollection();
        measure();
    }

    synchronized void afterCollection() {
        long heap = process.heapBytes();
        liveBytes = isNextCollectionFull ? heap : Math.min(liveBytes, heap);
        long room = roomBytes();
        isNextCollectionFull = heap + youngBytes > fullAboveBytes(room);
        recordCollection();
        steer(room);
    }

    private void recordCollection() {
        collectedAtNanos = process.nanoTime();
        heapBytesAfterCollection = process.heapBytes();
        roomBytesAfterCollection = usableBytes - usedBytes();
    }

    synchronized void measure() {
        steer(roomBytes());
    }

    private void steer(long roomBytes) {
        isTight = roomBytes < youngBytes;
        isShort = roomBytes < 0 || process.nanoTime() - refusedAtNanos < SHORTAGE_NANOS;
        isNextCollectionFull |= isTight;
        // A full collection that is expected is also forced. After a young one, its garbage would count as live.
        process.steerCollector(isNextCollectionFull ? 0 : fullAboveBytes(roomBytes), isTight);
    }

    /**
     * Returns the size up to which the heap may grow without a full collection. The collector applies that size by
     * itself, so the limit holds even if the next measurement is late.
     */
    private long fullAboveBytes(long roomBytes) {
        // A full collection takes time in proportion to the live objects, so it waits for garbage in proportion.
        long proportionalBytes = youngBytes + Math.max(youngBytes, liveBytes + Math.max(youngBytes, liveBytes) / 2);
        return Math.min(proportionalBytes, process.heapBytes() + roomBytes);
    }

    private long roomBytes() {
        return usableBytes - usedBytes() - expectedBytes.get();
    }

    /**
     * The heap cannot take the part of the limit that is meant for memory outside it. So that part counts in full, or
     * the heap could run out while the process seems to have room.
     */
    private long usedBytes() {
        return Math.max(process.privateBytes(), process.heapBytes() + outsideHeapBytes);
    }
}
