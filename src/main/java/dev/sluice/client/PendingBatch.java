package dev.sluice.client;

import dev.sluice.message.ByteWriter;
import dev.sluice.message.Json;
import dev.sluice.message.Message;
import dev.sluice.message.MessageCodec;
import dev.sluice.message.Wire;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Encoded messages that will be one request, and those who wait for them. */
final class PendingBatch {
    private static final int FULL_BYTES = 512 << 10;
    private static final int FULL_COUNT = 8_192;
    /** What a message costs in memory besides its encoding. */
    private static final int OVERHEAD_BYTES = 64;

    private record Entry(int start, long sequenceId, CompletableFuture<MessageId> result) {}

    final long createdAt = System.nanoTime();
    private final ByteWriter encoded;
    private final List<Entry> entries = new ArrayList<>();

    /** @param buffer an earlier batch's, or a new one */
    PendingBatch(ByteWriter buffer) {
        buffer.truncate(0);
        encoded = Wire.start(buffer);
    }

    CompletableFuture<MessageId> add(Message message) {
        Entry entry = new Entry(encoded.size(), message.getSequenceId(), new CompletableFuture<>());
        MessageCodec.write(message, encoded);
        entries.add(entry);
        return entry.result;
    }

    boolean isFull() {
        return encoded.size() >= FULL_BYTES || entries.size() >= FULL_COUNT;
    }

    int count() {
        return entries.size();
    }

    long memoryBytes() {
        return encoded.size() + (long) OVERHEAD_BYTES * entries.size();
    }

    long sequenceId(int index) {
        return entries.get(index).sequenceId;
    }

    /** The buffer, for the next batch, unless a large message has blown it up. */
    ByteWriter recycle() {
        return encoded.array().length <= 2 * FULL_BYTES ? encoded : new ByteWriter();
    }

    /** The body of a request for the messages from one index to before another. */
    ByteBuffer body(int from, int to) {
        int start = entries.get(from).start;
        int end = to == count() ? encoded.size() : entries.get(to).start;
        // The byte before them is the version's place. If it was a message's, that one is settled by now.
        encoded.array()[start - 1] = Wire.VERSION;
        return ByteBuffer.wrap(encoded.array(), start - 1, end - start + 1);
    }

    void succeed(int from, int to, Json answer) {
        long position = answer.number("firstPosition");
        long time = answer.number("time");
        List<?> delayedIds = answer.list("delayedIds");
        for (int i = from; i < to; i++) {
            MessageId id = !delayedIds.isEmpty() && delayedIds.get(i - from) instanceof String delayedId
                    ? new MessageId(Message.UNSET, time, delayedId)
                    : new MessageId(position++, time, null);
            entries.get(i).result.complete(id);
        }
    }

    void fail(int from, int to, SluiceException cause) {
        entries.subList(from, to).forEach(entry -> entry.result.completeExceptionally(cause));
    }
}
