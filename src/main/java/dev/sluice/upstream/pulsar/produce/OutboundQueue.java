package dev.sluice.upstream.pulsar.produce;

import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.UpstreamException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import org.eclipse.microprofile.reactive.messaging.Message;
import org.jspecify.annotations.Nullable;

/**
 * One topic's unacknowledged outbound batches. Tracks how far they have been encoded and stored, and acks them in
 * order.
 */
final class OutboundQueue {
    /** The messages before position {@code end}, which are stored once each partition's last batch is confirmed. */
    private record Segment(long end, Queue<ProducerBatch> lastBatches) {
        boolean isStored() {
            while (!lastBatches.isEmpty() && lastBatches.element().confirmed) {
                lastBatches.remove();
            }
            return lastBatches.isEmpty();
        }
    }

    private final Deque<Message<OutboundBatch>> encoded = new ArrayDeque<>();
    private final Deque<Message<OutboundBatch>> waiting = new ArrayDeque<>();
    private final Queue<Segment> segments = new ArrayDeque<>();
    private @Nullable Message<OutboundBatch> probe;
    private boolean discarding;

    // Invariant: storedEnd <= encodedEnd. Both outlive a nack, so that stored messages are not sent again.
    private long storedEnd;
    private long encodedEnd;

    void add(Message<OutboundBatch> outbound) {
        if (outbound.getPayload().isProbe()) {
            probe = outbound;
            discarding = false;
        } else if (!discarding) {
            waiting.add(outbound);
        }
    }

    boolean isEmpty() {
        return probe == null && encoded.isEmpty() && waiting.isEmpty();
    }

    void ackProbe() {
        if (probe != null) {
            probe.ack();
            probe = null;
        }
    }

    /** Returns the first batch that has not been encoded completely. */
    @Nullable
    OutboundBatch nextToEncode() {
        return waiting.isEmpty() ? null : waiting.element().getPayload();
    }

    long encodedEnd() {
        return encodedEnd;
    }

    /** Records that {@link #nextToEncode} has been encoded up to position {@code end}. */
    void onEncoded(long end, List<ProducerBatch> lastBatches) {
        encodedEnd = Math.max(encodedEnd, end);
        segments.add(new Segment(encodedEnd, new ArrayDeque<>(lastBatches)));
        if (waiting.element().getPayload().end() <= encodedEnd) {
            encoded.add(waiting.remove());
        }
    }

    boolean hasUnstoredSegments() {
        return !segments.isEmpty();
    }

    /** Acks the batches that are stored, and returns whether the stored part has grown. */
    boolean ackStored() {
        boolean grown = false;
        while (!segments.isEmpty() && segments.element().isStored()) {
            storedEnd = segments.remove().end;
            grown = true;
        }
        while (!encoded.isEmpty() && encoded.element().getPayload().end() <= storedEnd) {
            encoded.remove().ack();
        }
        return grown;
    }

    /** Makes all that is not known to be stored wait for encoding again. */
    void rewind() {
        while (!encoded.isEmpty()) {
            waiting.addFirst(encoded.removeLast());
        }
        segments.clear();
        encodedEnd = storedEnd;
    }

    /** Nacks the oldest batch, and discards the others and all that arrive before the next probe. Must not be empty. */
    void nack(UpstreamException cause) {
        rewind();
        (probe != null ? probe : waiting.element()).nack(cause);
        probe = null;
        waiting.clear();
        discarding = true;
    }
}
