package dev.sluice.intake;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Chunk;
import dev.sluice.store.log.ChunkBuilder;
import dev.sluice.store.log.DelayId;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Groups a request's delayed messages into chunks by their due times, in whatever order those come. */
final class DelayedChunks {
    private static final int MAX_DUE_TIMES = 100_000;

    /** An estimate of the memory that an open chunk's objects occupy. */
    private static final int OPEN_CHUNK_BYTES = 320;

    /** Delayed messages with one due time. */
    record DelayedChunk(DelayId due, Chunk chunk) {}

    /** A chunk that takes further messages, and its place in {@link #chunks}. */
    private record OpenChunk(int index, ChunkBuilder builder) {}

    private final Supplier<ChunkBuilder> newBuilder;
    private final Map<DelayId, OpenChunk> open = new HashMap<>();

    /** In the order of their first messages. The place of an open chunk is empty. */
    private final List<@Nullable DelayedChunk> chunks = new ArrayList<>();

    /** For each message, the index of its chunk. */
    private final ByteWriter chunkIndexes = new ByteWriter(0);

    private boolean interleaved;
    private long openRawBytes;
    private long storedBytes;

    DelayedChunks(Supplier<ChunkBuilder> newBuilder) {
        this.newBuilder = newBuilder;
    }

    /** Adds a message, and returns its encoding, which is valid until the next call. */
    ByteBuffer add(Message message, DelayId due) {
        OpenChunk chunk = open.get(due);
        if (chunk == null && open.size() == MAX_DUE_TIMES) {
            throw InvalidMessageException.overLimit(
                    null, "a request holds at most " + MAX_DUE_TIMES + " different due times");
        }
        if (chunk == null || chunk.builder.isFull()) {
            if (chunk != null) {
                close(due, chunk.index, chunk.builder.take());
            }
            chunk = new OpenChunk(chunks.size(), chunk == null ? newBuilder.get() : chunk.builder);
            open.put(due, chunk);
            chunks.add(null);
        }
        interleaved |= chunk.index != chunks.size() - 1;
        chunkIndexes.varint(chunk.index);
        ByteBuffer encoded = chunk.builder.add(message);
        openRawBytes += encoded.remaining();
        return encoded;
    }

    private void close(DelayId due, int index, Chunk chunk) {
        chunks.set(index, new DelayedChunk(due, chunk));
        openRawBytes -= chunk.rawBytes();
        storedBytes += chunk.storedBytes();
    }

    /** Returns the size of the messages, of which only those in closed chunks are compressed. */
    long payloadBytes() {
        return storedBytes + openRawBytes;
    }

    /** Returns about how much memory the messages take now. A buffer may be twice as large as its content. */
    long memoryBytes() {
        return storedBytes + 2 * (openRawBytes + chunkIndexes.size()) + (long) OPEN_CHUNK_BYTES * chunks.size();
    }

    /** Returns all chunks. Each buffer is released as soon as it is copied. Nothing may be added afterwards. */
    List<DelayedChunk> finish() {
        open.entrySet().removeIf(entry -> {
            close(
                    entry.getKey(),
                    entry.getValue().index,
                    entry.getValue().builder.finish());
            return true;
        });
        List<DelayedChunk> finished = new ArrayList<>(chunks.size());
        chunks.forEach(chunk -> finished.add(Objects.requireNonNull(chunk)));
        chunks.clear();
        return finished;
    }

    /** See {@link AppendResult#rangeIndexes}. */
    ByteBuffer chunkIndexes() {
        return interleaved ? ByteBuffer.wrap(chunkIndexes.toArray()) : AppendResult.IN_ORDER;
    }
}
