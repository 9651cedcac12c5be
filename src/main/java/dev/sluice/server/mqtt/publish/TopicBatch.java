package dev.sluice.server.mqtt.publish;

import dev.sluice.intake.AppendRequest;
import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.message.Message;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.server.RequestMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Consecutive messages for one topic, from any connections, which are stored as one request. */
final class TopicBatch {
    /** About what the objects of a request take, which matters when each message goes to another topic. */
    private static final int OVERHEAD_BYTES = 2 << 10;

    /** @param arrival see {@link Appender#nextArrival} */
    record Retained(Message message, long arrival) {}

    final PendingWrite write = new PendingWrite();
    final List<Retained> retained = new ArrayList<>(0);

    /** The batch's place among those of its topic. */
    final long sequence;

    /** Completes when the batch lets go of its messages. */
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();

    private @Nullable AppendRequestBuilder builder;
    private @Nullable AppendRequest request;
    private @Nullable RequestMemory reservation;
    private int count;
    private long rawBytes;

    /** Set while the store has refused the batch for now, and it has not been submitted again. */
    boolean isWaitingForRoom;

    TopicBatch(long sequence, AppendRequestBuilder builder) {
        this.sequence = sequence;
        this.builder = builder;
    }

    /** @param memory the reservation of a large message, which the batch takes over */
    void add(MessageConverter.Routed routed, long arrival, long bytes, @Nullable RequestMemory memory) {
        Message message = routed.message();
        Objects.requireNonNull(builder).add(message);
        count++;
        rawBytes += bytes;
        boolean isDelayed = message.getDeliverAt() != Message.UNSET || message.getDeliverAfterMillis() != Message.UNSET;
        if (routed.retain() && !isDelayed) {
            // The payload is a part of the connection's buffer, which may be overwritten.
            retained.add(new Retained(
                    new RawMessageBuilder(message).value(message.getData()).build(), arrival));
        }
        if (memory != null) {
            reservation = memory;
            memory.keepUntil(released, 3 * bytes);
        }
    }

    /** Encodes the request. No message may be added afterwards. */
    void seal() {
        request = Objects.requireNonNull(builder).build();
        builder = null;
    }

    AppendRequest request() {
        return Objects.requireNonNull(request);
    }

    int count() {
        return count;
    }

    long rawBytes() {
        return rawBytes;
    }

    /** Returns the memory that no reservation of the batch's own covers. */
    long unreservedBytes() {
        return reservation != null ? 0 : OVERHEAD_BYTES + (retained.isEmpty() ? rawBytes : 2 * rawBytes);
    }

    boolean isMemoryWanted() {
        return reservation != null && reservation.isWanted();
    }

    void releaseMemory() {
        released.complete(true);
    }
}
