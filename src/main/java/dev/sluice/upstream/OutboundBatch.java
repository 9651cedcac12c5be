package dev.sluice.upstream;

import dev.sluice.store.log.Batch;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The payload that a connector receives: consecutive messages of one lane, all appended during one run of the agent.
 * The messages are still compressed as in the log, and an {@link OutboundCursor} reads them. A batch can be read any
 * number of times. A batch without messages is a probe, whose ack means that the cluster is ready for the topic.
 */
public final class OutboundBatch {
    /** What a message costs upstream beyond its stored bytes: its id, its source and the broker's framing. */
    public static final int MESSAGE_OVERHEAD_BYTES = 64;
    /**
     * The part of one log batch that belongs to an outbound batch. The sets have indexes into the log batch.
     *
     * @param inLane the messages that the lane passes here
     * @param toSend those messages, without the ones that are marked as dead letters; never empty
     * @param firstOrdinal how many messages the lane had before the first one of {@code inLane}
     */
    public record Slice(Batch batch, BitSet inLane, BitSet toSend, long firstOrdinal) {}

    private final String topic;
    private final List<Slice> slices;
    private final AtomicInteger retimed = new AtomicInteger();

    public OutboundBatch(String topic, List<Slice> slices) {
        this.topic = topic;
        this.slices = slices;
    }

    public static OutboundBatch probe(String topic) {
        return new OutboundBatch(topic, List.of());
    }

    /** Returns the name of the local topic. */
    public String topic() {
        return topic;
    }

    public boolean isProbe() {
        return slices.isEmpty();
    }

    public List<Slice> slices() {
        return slices;
    }

    /** Returns the run id under which the messages were appended. A replayed dead letter has another one in its id. */
    public long runId() {
        return slices.get(0).batch.runId();
    }

    /** Returns the position of the first message in the log. */
    public long first() {
        Slice first = slices.get(0);
        return first.batch.first() + first.toSend.nextSetBit(0);
    }

    /** Returns the position after the last message. */
    public long end() {
        Slice last = slices.get(slices.size() - 1);
        return last.batch.first() + last.toSend.length();
    }

    public int count() {
        return slices.stream().mapToInt(slice -> slice.toSend.cardinality()).sum();
    }

    /** Returns the size as the dispatcher's window counts it, which is close to the size of the encoded records. */
    public long windowBytes() {
        return (long) MESSAGE_OVERHEAD_BYTES * count()
                + slices.stream()
                        .mapToLong(slice -> (long) slice.batch.chunk().rawBytes()
                                * slice.toSend.cardinality()
                                / slice.batch.chunk().count())
                        .sum();
    }

    /** Returns the uncompressed size of the largest log batch that must be read for these messages. */
    int largestChunkBytes() {
        return slices.stream()
                .mapToInt(slice -> slice.batch.chunk().rawBytes())
                .max()
                .orElse(0);
    }

    /** Counts messages that were sent with the current time instead of their event time. Call it before the ack. */
    public void addRetimed(int messages) {
        retimed.addAndGet(messages);
    }

    public int retimed() {
        return retimed.get();
    }
}
