package dev.sluice.upstream;

import dev.sluice.runtime.MemoryBudget;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.runtime.StepMemory;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One topic's access to the {@link EncodingBuffers}. A large message needs further memory, for which the topic waits
 * without blocking the connector's thread. Not thread-safe.
 */
public final class EncodingMemory {
    /** When to call {@link #tryAcquire} again. */
    public static final long RETRY_MILLIS = StepMemory.RETRY_MILLIS;

    /** A message is decompressed, encoded as a record, put into a batch, compressed, and copied to its final size. */
    private static final int COPIES = 5;

    private final StepMemory memory;
    private final long maxKeptBytes;

    public EncodingMemory(MemoryBudget budget) {
        this.memory = new StepMemory(budget);
        this.maxKeptBytes = Math.min(MemoryBudget.LARGE_BYTES, budget.maxBytes() / 48);
    }

    /** Returns buffers for these batches, or null if the topic must wait. */
    public @Nullable EncodingBuffers tryAcquire(List<OutboundBatch> batches, long now) throws InterruptedException {
        long bytes = (long) COPIES
                * batches.stream()
                        .mapToInt(OutboundBatch::largestChunkBytes)
                        .max()
                        .orElse(0);
        MemoryPool.Reservation reservation = memory.tryReserve(bytes, now);
        return reservation == null
                ? null
                : EncodingBuffers.acquire(
                        batches.stream().mapToLong(OutboundBatch::windowBytes).sum(), maxKeptBytes, reservation);
    }
}
