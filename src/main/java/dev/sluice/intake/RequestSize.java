package dev.sluice.intake;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.runtime.Heap;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Chunk;
import java.util.function.LongConsumer;

/**
 * Adds up the chunks of a request that is being built. They can be far larger than the request's body, because the
 * fields in a query are repeated in each message.
 */
final class RequestSize {
    private static final long MAX_RAW_BYTES = 1 << 30;

    private static final long CHECK_INTERVAL_BYTES = 128 << 10;

    private static final long ROOM_CHECK_INTERVAL_BYTES = 2 << 20;

    private final long maxStoredBytes;
    private final long maxMemoryBytes;
    private LongConsumer onGrowth = bytes -> {};
    private long rawBytes;
    private long storedBytes;
    private long chunks;
    private long delayedPayloadBytes;
    private long delayedMemoryBytes;
    private long otherMemoryBytes;
    private long checkedAtBytes;
    private long roomUpToBytes = ROOM_CHECK_INTERVAL_BYTES;

    RequestSize(int maxRequestBytes) {
        // The encoding adds a few bytes to each message of a body that does not compress.
        maxStoredBytes = maxRequestBytes * 5L / 4;
        maxMemoryBytes = maxRequestBytes * 4L;
    }

    void onGrowth(LongConsumer listener) {
        onGrowth = listener;
    }

    /** Counts a chunk that more will follow, and returns it. */
    Chunk add(Chunk chunk) {
        addLast(chunk);
        check();
        return chunk;
    }

    /** Counts a message that has been added to {@code delayed}. */
    void addDelayed(int encodedBytes, DelayedChunks delayed) {
        rawBytes += encodedBytes;
        delayedPayloadBytes = delayed.payloadBytes();
        delayedMemoryBytes = delayed.memoryBytes();
        if (Math.abs(rawBytes + delayedMemoryBytes - checkedAtBytes) >= CHECK_INTERVAL_BYTES) {
            check();
        }
    }

    /** Counts memory that the request takes besides its messages. */
    void addMemory(long bytes) {
        otherMemoryBytes += bytes;
        check();
    }

    private void check() {
        checkedAtBytes = rawBytes + delayedMemoryBytes;
        if (storedBytes + delayedPayloadBytes > maxStoredBytes || rawBytes > MAX_RAW_BYTES) {
            throw InvalidMessageException.overLimit(
                    null,
                    "with their fields, the messages of a request may have at most " + MAX_RAW_BYTES + " bytes, and "
                            + maxStoredBytes + " as they are stored; send fewer at once");
        }
        if (memoryBytes() > maxMemoryBytes) {
            throw InvalidMessageException.overLimit(
                    null, "the request has too many messages or due times for sluice.max-memory; send fewer at once");
        }
        onGrowth.accept(memoryBytes());
        if (memoryBytes() > roomUpToBytes) {
            roomUpToBytes = memoryBytes() + ROOM_CHECK_INTERVAL_BYTES;
            requireRoom(ROOM_CHECK_INTERVAL_BYTES);
        }
    }

    /** Refuses the request if it is about to allocate more than the process has room for. */
    static void requireRoom(long bytes) {
        if (!Heap.makeRoomFor(bytes)) {
            throw StoreFullException.ofMemory();
        }
    }

    Chunk addLast(Chunk chunk) {
        rawBytes += chunk.rawBytes();
        storedBytes += chunk.storedBytes();
        chunks++;
        return chunk;
    }

    long memoryBytes() {
        return storedBytes + chunks * AppendRequest.CHUNK_OVERHEAD_BYTES + delayedMemoryBytes + otherMemoryBytes;
    }
}
