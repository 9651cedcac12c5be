package dev.sluice;

import io.quarkus.runtime.ImageMode;
import io.vertx.core.Vertx;
import org.graalvm.nativeimage.RuntimeOptions;
import org.graalvm.nativeimage.c.function.CFunction;

/** Returns unused memory of the native binary to the system. The garbage collector and malloc would keep their peak. */
final class MemoryReleaser {
    private static final long CHECK_INTERVAL_MILLIS = 2_000;
    /** Compressors allocate and free a megabyte at a time. Without a trim, the holes that they leave stay resident. */
    private static final int BUSY_CHECKS_PER_TRIM = 5;
    /** The heap grows by whole chunks, of this size. */
    private static final long CHUNK_BYTES = 2 << 20;

    private static final String MAX_HEAP_FREE = "MaxHeapFree";
    private static final int M_ARENA_MAX = -8;

    private final Runtime runtime = Runtime.getRuntime();
    private long lastUsed;
    private long busyChecks;
    /** Starts negative, so that the garbage from the agent's start is released too. */
    private long usedAfterRelease = -CHUNK_BYTES;

    private MemoryReleaser() {}

    /** Limits malloc to two arenas. Otherwise new threads get new arenas, each of which keeps unused memory. */
    static void limitArenas() {
        if (ImageMode.current().isNativeImage()) {
            mallopt(M_ARENA_MAX, 2);
        }
    }

    static void start(Vertx vertx) {
        if (ImageMode.current().isNativeImage()) {
            MemoryReleaser memory = new MemoryReleaser();
            vertx.setPeriodic(CHECK_INTERVAL_MILLIS, timer -> memory.check());
        }
    }

    private void check() {
        long used = used();
        if (used == lastUsed && Math.abs(used - usedAfterRelease) >= CHUNK_BYTES) {
            RuntimeOptions.set(MAX_HEAP_FREE, 1L);
            System.gc();
            RuntimeOptions.set(MAX_HEAP_FREE, 0L);
            mallocTrim(0);
            usedAfterRelease = used();
        } else if (used != lastUsed && ++busyChecks % BUSY_CHECKS_PER_TRIM == 0) {
            mallocTrim(0);
        }
        lastUsed = used();
    }

    private long used() {
        return runtime.totalMemory() - runtime.freeMemory();
    }

    @CFunction("mallopt")
    private static native int mallopt(int parameter, int value);

    @CFunction("malloc_trim")
    private static native int mallocTrim(long keptBytes);
}
