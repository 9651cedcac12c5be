package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.upstream.pulsar.client.Position;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.pulsar.common.api.proto.MessageMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Puts the chunked messages of a partition together. Other messages may lie between their chunks, so a new reader must
 * start at the first chunk of the earliest message that is incomplete.
 */
final class ChunkedMessages {
    /** A producer that dies leaves its message incomplete, which must not hold every later reader back. */
    private static final long ABANDONED_AFTER_MILLIS = TimeUnit.HOURS.toMillis(1);

    private static final int MAX_MESSAGES = 1_000;

    private static final class Incomplete {
        final Position first;
        final long publishTime;
        final List<ByteBuffer> chunks = new ArrayList<>();
        int bytes;
        /** Set if the chunks were dropped to make room for a later message. */
        boolean evicted;

        Incomplete(Position first, long publishTime) {
            this.first = first;
            this.publishTime = publishTime;
        }
    }

    /** By uuid, in the order of their first chunks. */
    private final Map<String, Incomplete> incomplete = new LinkedHashMap<>();

    private String lastCompleted = "";
    private long newestPublishTime;

    static boolean isChunk(MessageMetadata entry) {
        return entry.hasNumChunksFromMsg() && entry.getNumChunksFromMsg() > 1;
    }

    static boolean isLastChunk(MessageMetadata chunk) {
        return chunk.getChunkId() == chunk.getNumChunksFromMsg() - 1;
    }

    /** Notes the time of any entry, by which incomplete messages age. */
    void onEntry(long publishTime) {
        newestPublishTime = publishTime;
    }

    /**
     * Adds a chunk, and returns the message's payload if that is now complete.
     *
     * @param roomBytes how much more the incomplete messages may take. Older ones are evicted beyond that.
     * @throws IOException if the chunk belongs to a message that was evicted, or exceeds its message's size
     */
    @Nullable
    ByteBuffer add(Position position, MessageMetadata chunk, ByteBuffer payload, long roomBytes) throws IOException {
        String uuid = chunk.getUuid();
        if (chunk.getChunkId() == 0) {
            // A producer that has lost its connection sends the message again from its start.
            incomplete.remove(uuid);
            incomplete.put(uuid, new Incomplete(position, chunk.getPublishTime()));
        }
        Incomplete message = incomplete.get(uuid);
        if (message != null && message.evicted) {
            throw new IOException("more chunked messages were incomplete at once than this sluice.max-memory allows");
        }
        if (message == null || chunk.getChunkId() != message.chunks.size()) {
            return null;
        }
        if (payload.remaining() > chunk.getTotalChunkMsgSize() - message.bytes) {
            throw new IOException("its chunks are larger than their message");
        }
        message.chunks.add(payload);
        message.bytes += payload.remaining();
        if (!isLastChunk(chunk)) {
            evictOldest(payload.remaining() - roomBytes);
            return null;
        }
        incomplete.remove(uuid);
        lastCompleted = uuid;
        ByteBuffer whole = ByteBuffer.allocate(message.bytes);
        message.chunks.forEach(whole::put);
        return whole.flip();
    }

    /** Returns whether a chunk that has completed no message is the end of one whose other chunks are missing. */
    boolean endsLostMessage(MessageMetadata chunk) {
        return isLastChunk(chunk) && !chunk.getUuid().equals(lastCompleted);
    }

    private void evictOldest(long excessBytes) {
        long left = excessBytes;
        for (Iterator<Incomplete> oldest = incomplete.values().iterator(); oldest.hasNext(); ) {
            Incomplete message = oldest.next();
            if (incomplete.size() > MAX_MESSAGES) {
                oldest.remove();
            } else if (left <= 0) {
                return;
            }
            left -= message.bytes;
            message.evicted = true;
            message.chunks.clear();
            message.bytes = 0;
        }
    }

    long heldBytes() {
        return incomplete.values().stream().mapToLong(message -> message.bytes).sum();
    }

    void removeAbandoned() {
        incomplete.values().removeIf(this::isAbandoned);
    }

    private boolean isAbandoned(Incomplete message) {
        return newestPublishTime - message.publishTime > ABANDONED_AFTER_MILLIS;
    }

    void clear() {
        incomplete.clear();
    }

    /** Returns where a new reader must start, in order to continue after the position. */
    Position startFor(Position lastRead) {
        return awaited()
                .map(message -> message.getValue().first)
                .filter(lastRead::isAfter)
                .min(Comparator.naturalOrder())
                .orElse(lastRead);
    }

    private Stream<Map.Entry<String, Incomplete>> awaited() {
        return incomplete.entrySet().stream().filter(message -> !isAbandoned(message.getValue()));
    }

    void write(ByteWriter out) {
        out.list(awaited().toList(), entry -> {
            Incomplete message = entry.getValue();
            message.first.write(out.text(entry.getKey()));
            out.varint(message.publishTime);
        });
    }

    void read(ByteReader in) {
        for (int left = in.count(); left > 0; left--) {
            incomplete.put(in.text(), new Incomplete(Position.read(in), in.varint()));
        }
    }
}
