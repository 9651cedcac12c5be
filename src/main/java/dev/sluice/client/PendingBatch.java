package dev.sluice.client;

import dev.sluice.message.Message;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.WireFormat;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Encoded messages that will be sent in one request, with their futures. */
final class PendingBatch {
    static final int MAX_BYTES = 512 << 10;
    private static final int MAX_MESSAGES = 8_192;
    /** The memory that a message takes in addition to its encoding. */
    private static final int OVERHEAD_BYTES = 64;

    private record Entry(int start, long sequenceId, boolean synchronous, CompletableFuture<MessageId> result) {}

    /** The send timeout counts from the newest message, so that no message times out early. */
    long lastAddedNanos;

    /** Set once a caller waits for this batch, which then does not linger. */
    boolean isAwaited;

    /** Set once the batch is large enough to be sent while the next one fills. */
    boolean isClosed;

    /** Completes once the producer has accounted for the result of each message. It never fails. */
    final CompletableFuture<Boolean> done = new CompletableFuture<>();

    private final ByteWriter encoded;
    private final List<Entry> entries = new ArrayList<>();
    private @Nullable SluiceException firstAsyncFailure;
    private boolean hasDelayedMessages;

    /** The buffer may be recycled from an earlier batch. */
    PendingBatch(ByteWriter buffer) {
        buffer.truncate(0);
        encoded = WireFormat.writeVersion(buffer);
    }

    /**
     * A large message gets its own batch, because a refusal of a request's size does not say which message caused it.
     */
    boolean hasRoomFor(Message message) {
        return !isClosed && encoded.size() < MAX_BYTES && entries.size() < MAX_MESSAGES && message.size() < MAX_BYTES;
    }

    /** {@code synchronous} means that the caller waits for the future, and so sees a failure itself. */
    CompletableFuture<MessageId> add(Message message, boolean synchronous) {
        Entry entry = new Entry(encoded.size(), message.getSequenceId(), synchronous, new CompletableFuture<>());
        MessageCodec.write(message, encoded);
        entries.add(entry);
        hasDelayedMessages |= MessageCodec.hasDelay(message);
        lastAddedNanos = System.nanoTime();
        return entry.result;
    }

    int count() {
        return entries.size();
    }

    int bytes() {
        return encoded.size();
    }

    boolean hasDelayedMessages() {
        return hasDelayedMessages;
    }

    long memoryBytes() {
        return encoded.size() + (long) OVERHEAD_BYTES * entries.size();
    }

    long sequenceId(int index) {
        return entries.get(index).sequenceId;
    }

    /** Returns a buffer for the next batch: this batch's own, unless a large message has made it too large to keep. */
    ByteWriter recycle() {
        return encoded.array().length <= 2 * MAX_BYTES ? encoded : new ByteWriter();
    }

    /** Returns the request body for the messages from index {@code from} up to, but excluding, {@code to}. */
    ByteBuffer body(int from, int to) {
        int start = entries.get(from).start;
        int end = to == count() ? encoded.size() : entries.get(to).start;
        // The version goes into the preceding byte. If that byte belongs to a message, the message has already
        // completed.
        encoded.array()[start - 1] = WireFormat.VERSION;
        return ByteBuffer.wrap(encoded.array(), start - 1, end - start + 1);
    }

    void complete(int from, int to, SendResult result) {
        long position = result.firstPosition();
        for (int i = from; i < to; i++) {
            String delayedId = result.delayedId(i - from);
            MessageId id = new MessageId(
                    result.runId(), delayedId == null ? position++ : Message.UNSET, result.time(), delayedId);
            entries.get(i).result.complete(id);
        }
    }

    void fail(int from, int to, SluiceException cause) {
        for (Entry entry : entries.subList(from, to)) {
            firstAsyncFailure = firstAsyncFailure == null && !entry.synchronous ? cause : firstAsyncFailure;
            entry.result.completeExceptionally(cause);
        }
    }

    /** Returns the first failure of a message that was sent asynchronously. */
    @Nullable
    SluiceException firstAsyncFailure() {
        return firstAsyncFailure;
    }
}
