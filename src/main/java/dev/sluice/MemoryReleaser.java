package dev.sluice;

import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import io.quarkus.runtime.ImageMode;
import io.vertx.core.Vertx;
import org.graalvm.nativeimage.c.function.CFunction;

/** Returns unused memory of the native binary to the system. The garbage collector and malloc would keep their peak. */
final class MemoryReleaser {
    private static final long CHECK_INTERVAL_MILLIS = 2_000;
    /** Compressors allocate and free a megabyte at a time. Without a trim, the holes that they leave stay resident. */
    private static final int BUSY_CHECKS_PER_TRIM = 5;
    /** The heap grows by whole chunks, of this size. */
    private static final long CHUNK_BYTES = 2 << 20;

    private static final int M_MMAP_THRESHOLD = -3;
    private static final int M_TRIM_THRESHOLD = -1;
    private static final int M_ARENA_MAX = -8;

    private long lastUsed;
    private long busyChecks;
    /** Starts negative, so that the garbage from the agent's start is released too. */
    private long usedAfterRelease = -CHUNK_BYTES;

    private MemoryReleaser() {}

    /** Must be called before the agent starts its threads. */
    static void configureMalloc() {
        if (ImageMode.current().isNativeImage()) {
            // New threads would get new arenas, each of which keeps unused memory.
            mallopt(M_ARENA_MAX, 2);
            // After it has freed one large block, malloc would keep all later ones of up to 32 MiB.
            mallopt(M_MMAP_THRESHOLD, MemoryBudget.LARGE_BYTES);
            mallopt(M_TRIM_THRESHOLD, 2 * MemoryBudget.LARGE_BYTES);
        }
    }

    static void start(Vertx vertx) {
        if (ImageMode.current().isNativeImage()) {
            MemoryReleaser memory = new MemoryReleaser();
            vertx.setPeriodic(CHECK_INTERVAL_MILLIS, timer -> memory.check());
        }
    }

    private void check() {
        long used = Heap.usedBytes();
        if (used == lastUsed && Math.abs(used - usedAfterRelease) >= CHUNK_BYTES) {
            Heap.collect();
            usedAfterRelease = Heap.usedBytes();
        } else if (used != lastUsed && ++busyChecks % BUSY_CHECKS_PER_TRIM == 0) {
            Heap.trimMalloc();
        }
        lastUsed = Heap.usedBytes();
    }

    @CFunction("mallopt")
    private static native int mallopt(int parameter, int value);
}
