package dev.sluice.runtime;

import io.quarkus.runtime.ImageMode;
import org.graalvm.nativeimage.RuntimeOptions;
import org.graalvm.nativeimage.c.function.CFunction;

/**
 * Keeps garbage from adding to the agent's memory. The heap's own limit is only a last resort: the collector does not
 * see what RocksDB allocates, needs room for its copies, and would keep dead arrays resident until the heap alone is
 * full.
 */
public final class Heap {
    private static final long MIN_CHECKED_BYTES = 64 << 10;
    /** What the runtime and RocksDB take outside the heap, whatever its limit. */
    private static final long NATIVE_BYTES = 32 << 20;

    private static final String MAX_HEAP_FREE = "MaxHeapFree";

    /** The lowest use since the last collection, which is at least the size of the live objects. */
    private static volatile long lowestUsedBytes;

    private Heap() {}

    /** Call this before a step that allocates this many bytes, in the heap or outside. It may collect garbage. */
    public static void makeRoomFor(long bytes) {
        if (bytes >= MIN_CHECKED_BYTES && isShortOf(bytes)) {
            collect();
        }
    }

    private static boolean isShortOf(long bytes) {
        long limit = Runtime.getRuntime().maxMemory();
        long used = usedBytes();
        // The rest is for the collector's copies and free chunks, and for what other work allocates meanwhile.
        long target = (limit - NATIVE_BYTES) / 2;
        if (bytes >= MemoryBudget.LARGE_BYTES) {
            return used + bytes > target;
        }
        // Ordinary steps are too frequent to collect each time that the live objects alone are many.
        lowestUsedBytes = Math.min(lowestUsedBytes, used);
        return used > Math.max(target + limit / 8, lowestUsedBytes + limit / 6);
    }

    /** Collects all garbage, and returns the native binary's free memory to the system. */
    public static synchronized void collect() {
        if (ImageMode.current().isNativeImage()) {
            RuntimeOptions.set(MAX_HEAP_FREE, 1L);
            System.gc();
            RuntimeOptions.set(MAX_HEAP_FREE, 0L);
            trimMalloc();
        } else {
            System.gc();
        }
        lowestUsedBytes = usedBytes();
    }

    /** Returns what RocksDB and the compressors have freed to the system. Only for the native binary. */
    public static void trimMalloc() {
        mallocTrim(0);
    }

    @CFunction("malloc_trim")
    private static native int mallocTrim(long keptBytes);

    /** Returns the size of all objects in the heap, including those that are garbage. */
    public static long usedBytes() {
        Runtime runtime = Runtime.getRuntime();
        return runtime.totalMemory() - runtime.freeMemory();
    }
}
