package dev.sluice.runtime;

/** Keeps garbage from adding to the memory of a large step. */
public final class Heap {
    private Heap() {}

    /**
     * Collects garbage unless the heap and these bytes together stay well within the heap's limit. Call it before a
     * step that allocates many megabytes. The collector does not see what RocksDB allocates, and would keep dead arrays
     * resident until the heap alone is full.
     */
    public static void makeRoomFor(long bytes) {
        if (bytes >= MemoryBudget.LARGE_BYTES
                && usedBytes() + bytes > Runtime.getRuntime().maxMemory() / 4 * 3) {
            System.gc();
        }
    }

    /** Returns the size of all objects in the heap, including those that are garbage. */
    public static long usedBytes() {
        Runtime runtime = Runtime.getRuntime();
        return runtime.totalMemory() - runtime.freeMemory();
    }
}
