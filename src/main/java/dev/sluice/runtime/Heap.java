package dev.sluice.runtime;

import io.quarkus.runtime.ImageMode;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Applies the {@link MemoryLimit} to the garbage collector of the native binary. Until {@link #enforce} is called, and
 * so always on a JVM, there is room for everything. Thread-safe.
 */
public final class Heap {
    /** Smaller allocations are not worth a system call. The young generation bounds them. */
    private static final long MIN_MEASURED_BYTES = 1 << 20;

    private static final List<Runnable> BUFFER_DROPPERS = new CopyOnWriteArrayList<>();

    /** The limit as the pools see it. */
    static final ProcessMemory PROCESS = new ProcessMemory() {
        @Override
        public boolean isShort() {
            MemoryLimit enforced = limit;
            return enforced != null && enforced.isShort();
        }

        @Override
        public boolean hasRoomFor(long bytes, Runnable retry) {
            MemoryLimit enforced = limit;
            if (enforced == null || enforced.hasRoomFor(bytes)) {
                return true;
            }
            Objects.requireNonNull(watcher).demandRoom(bytes, retry);
            return false;
        }

        @Override
        public long nanoTime() {
            return System.nanoTime();
        }
    };

    private static volatile @Nullable MemoryLimit limit;
    private static volatile @Nullable CollectionWatcher watcher;

    private Heap() {}

    /** Keeps the native binary within the budget from now on. Call it before the agent starts its threads. */
    public static void enforce(MemoryBudget budget) throws IOException {
        if (!ImageMode.current().isNativeImage()) {
            return;
        }
        Malloc.configure(budget);
        NativeProcess process = new NativeProcess(BUFFER_DROPPERS);
        MemoryLimit enforced = new MemoryLimit(budget, process);
        CollectionWatcher started = new CollectionWatcher(enforced, process);
        watcher = started;
        limit = enforced;
        Threads.vital("sluice-memory", started::run).start();
    }

    /** Returns whether the process is so near its limit that allocations of unknown size must take turns. */
    public static boolean isTight() {
        MemoryLimit enforced = limit;
        return enforced != null && enforced.isTight();
    }

    /** Returns false while the memory that is in use has reached the headroom. It may collect garbage. */
    public static boolean hasRoomForConnection() {
        MemoryLimit enforced = limit;
        return enforced == null || enforced.hasRoomForConnection();
    }

    /** Counts these bytes in {@link #hasRoomForConnection} until the result is closed, which must happen exactly once. */
    public static Registration expectConnection(long bytes) {
        MemoryLimit enforced = limit;
        return enforced == null ? () -> {} : enforced.expectConnection(bytes);
    }

    /** Registers, for good, an action that lets go of buffers which are kept for reuse. It must not block. */
    public static void onShortage(Runnable dropBuffers) {
        BUFFER_DROPPERS.add(dropBuffers);
    }

    /**
     * Call this before a step that allocates this many bytes, in the heap or outside. It may collect garbage.
     *
     * @return false if the bytes do not fit even then. A client's request must be refused. Work that has reserved the
     *     bytes in the large pool goes on, because that pool has waited for their room.
     */
    public static boolean makeRoomFor(long bytes) {
        MemoryLimit enforced = bytes < MIN_MEASURED_BYTES ? null : limit;
        return enforced == null || enforced.makeRoomFor(bytes);
    }

    /** Call this before a read of unknown size while the process {@linkplain #isTight is tight}. It may collect garbage. */
    public static void makeRoomForRead() {
        MemoryLimit enforced = limit;
        if (enforced != null) {
            enforced.makeRoomForRead();
        }
    }

    /** Like {@link #makeRoomFor}, for work that asks again and again. It adds no collection during a shortage. */
    public static boolean pollRoomFor(long bytes) {
        MemoryLimit enforced = bytes < MIN_MEASURED_BYTES ? null : limit;
        if (enforced == null) {
            return true;
        }
        return (enforced.isTight() || enforced.isShort()) ? enforced.hasRoomFor(bytes) : enforced.makeRoomFor(bytes);
    }

    /**
     * Like {@link #makeRoomFor}, for bytes that are allocated later. The room stays free until the result is closed.
     */
    public static Registration keepRoomFor(long bytes) {
        MemoryLimit enforced = limit;
        if (enforced == null || bytes < MemoryBudget.LARGE_BYTES) {
            return () -> {};
        }
        enforced.makeRoomFor(bytes);
        Registration expected = enforced.expect(bytes);
        enforced.measure();
        return expected;
    }
}
