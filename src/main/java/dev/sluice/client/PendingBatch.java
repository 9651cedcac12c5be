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
import org.jspecify.annotations.Nullable;

/** Encoded messages that will be one request, and those who wait for them. */
final class PendingBatch {
    private static final int FULL_BYTES = 512 << 10;
    private static final int FULL_COUNT = 8_192;
    /** What a message costs in memory besides its encoding. */
    private static final int OVERHEAD_BYTES = 64;

    private record Entry(int start, long sequenceId, boolean awaited, CompletableFuture<MessageId> result) {}

    /** The timeout counts from here, so that no message fails before its time. */
    long lastAddedAt;

    private final ByteWriter encoded;
    private final List<Entry> entries = new ArrayList<>();
    private @Nullable SluiceException unseenFailure;

    /** The buffer may be an earlier batch's. */
    PendingBatch(ByteWriter buffer) {
        buffer.truncate(0);
        encoded = Wire.start(buffer);
    }

    /** A large message goes alone, since a refusal for a request's size names no message. */
    boolean takes(Message message) {
        return encoded.size() < FULL_BYTES && entries.size() < FULL_COUNT && message.size() < FULL_BYTES;
    }

    /** {@code awaited} says that the caller will see a failure for itself. */
    CompletableFuture<MessageId> add(Message message, boolean awaited) {
        Entry entry = new Entry(encoded.size(), message.getSequenceId(), awaited, new CompletableFuture<>());
        MessageCodec.write(message, encoded);
        entries.add(entry);
        lastAddedAt = System.nanoTime();
        return entry.result;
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
        for (Entry entry : entries.subList(from, to)) {
            unseenFailure = unseenFailure == null && !entry.awaited ? cause : unseenFailure;
            entry.result.completeExceptionally(cause);
        }
    }

    /** The first failure of a message that nobody was waiting for. */
    @Nullable
    SluiceException unseenFailure() {
        return unseenFailure;
    }
}
