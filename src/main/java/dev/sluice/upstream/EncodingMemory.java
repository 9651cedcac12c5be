package dev.sluice.upstream;

import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.MemoryPool;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One topic's access to the {@link EncodingBuffers}. A large message needs further memory, for which the topic waits
 * without blocking the connector's thread. Not thread-safe.
 */
public final class EncodingMemory {
    /** When to call {@link #tryAcquire} again. */
    public static final long RETRY_MILLIS = 20;

    /** After this long the budget is overdrawn, so that nothing can keep the store from draining. */
    private static final long MAX_WAIT_MILLIS = 30_000;

    /** A topic may fail while it waits. Memory that it has not taken this long after the grant is released. */
    private static final Executor AFTER_GRANT = CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS, Runnable::run);

    /** A message is decompressed, encoded as a record, put into a batch, compressed, and copied to its final size. */
    private static final int COPIES = 5;

    private final MemoryBudget budget;
    private AtomicReference<MemoryPool.@Nullable Reservation> queued = new AtomicReference<>();
    private long waitingSince;

    public EncodingMemory(MemoryBudget budget) {
        this.budget = budget;
    }

    /** Returns buffers for these batches, or null if the topic must wait. */
    public @Nullable EncodingBuffers tryAcquire(List<OutboundBatch> batches, long now) throws InterruptedException {
        long bytes = (long) COPIES
                * batches.stream()
                        .mapToInt(OutboundBatch::largestChunkBytes)
                        .max()
                        .orElse(0);
        MemoryPool.Reservation reservation = null;
        if (bytes > MemoryBudget.LARGE_BYTES) {
            reservation = tryReserve(bytes, now);
            if (reservation == null) {
                return null;
            }
            Heap.makeRoomFor(bytes);
        }
        return EncodingBuffers.acquire(
                batches.stream().mapToLong(OutboundBatch::windowBytes).sum(), reservation);
    }

    private MemoryPool.@Nullable Reservation tryReserve(long bytes, long now) {
        MemoryPool.Reservation waiting = queued.get();
        if (waiting == null) {
            AtomicReference<MemoryPool.@Nullable Reservation> slot = new AtomicReference<>();
            waiting = budget.large().reserveWithPriority(bytes, () -> AFTER_GRANT.execute(() -> release(slot)));
            slot.set(waiting);
            queued = slot;
            waitingSince = now;
        }
        if (waiting.isGranted()) {
            MemoryPool.Reservation granted = queued.getAndSet(null);
            if (granted != null) {
                granted.resize(bytes);
            }
            return granted;
        }
        if (now - waitingSince < MAX_WAIT_MILLIS) {
            return null;
        }
        release(queued);
        return budget.large().charge(bytes);
    }

    private static void release(AtomicReference<MemoryPool.@Nullable Reservation> slot) {
        MemoryPool.Reservation unused = slot.getAndSet(null);
        if (unused != null) {
            unused.close();
        }
    }
}
