package dev.sluice.upstream;

import dev.sluice.runtime.Heap;
import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.MemoryPool;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One topic's access to the {@link EncodingBuffers}. A large message needs further memory, for which the topic waits
 * without blocking the connector's thread. Not thread-safe.
 */
public final class EncodingMemory {
    /** When to call {@link #tryAcquire} again. */
    public static final long RETRY_MILLIS = 20;

    /** After this long the budget is overdrawn, so that senders cannot keep the store from draining. */
    private static final long MAX_WAIT_MILLIS = 3_000;

    /** A message is decompressed, encoded as a record, put into a batch, compressed, and copied to its final size. */
    private static final int COPIES = 5;

    private final MemoryBudget budget;
    private long waitingSince = Long.MAX_VALUE;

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
            waitingSince = Math.min(waitingSince, now);
            reservation = now - waitingSince < MAX_WAIT_MILLIS
                    ? budget.large().tryReserve(bytes)
                    : budget.large().charge(bytes);
            if (reservation == null) {
                return null;
            }
            Heap.makeRoomFor(bytes);
        }
        waitingSince = Long.MAX_VALUE;
        return EncodingBuffers.acquire(
                batches.stream().mapToLong(OutboundBatch::windowBytes).sum(), reservation);
    }
}
