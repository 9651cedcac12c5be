package dev.sluice.upstream;

import dev.sluice.message.StoredMessage;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The payload that a connector receives: consecutive messages of one lane, all appended during one run of the agent. A
 * batch without items is a probe, whose ack means that the cluster is ready for the topic.
 */
public final class OutboundBatch {
    /**
     * One message of the batch.
     *
     * @param position the position in the log; for a replayed dead letter it differs from the position in the id
     * @param ordinal the number of earlier messages in the lane, which is the same when the message is resent
     */
    public record Item(StoredMessage message, long position, long ordinal) {}

    private final String topic;
    private final long runId;
    private final boolean probe;
    private final AtomicInteger retimed = new AtomicInteger();
    private List<Item> items;
    private boolean last;

    public OutboundBatch(String topic, long runId, List<Item> items) {
        this.topic = topic;
        this.runId = runId;
        this.items = items;
        this.probe = items.isEmpty();
    }

    public static OutboundBatch probe(String topic) {
        return new OutboundBatch(topic, 0, List.of());
    }

    /** Returns the name of the local topic. */
    public String topic() {
        return topic;
    }

    public long runId() {
        return runId;
    }

    public boolean isProbe() {
        return probe;
    }

    /** Returns whether the topic moves to another connection after this batch is acknowledged. */
    public boolean isLast() {
        return last;
    }

    public void markLast() {
        last = true;
    }

    /** Removes and returns the items, so that they can be garbage-collected before the ack arrives. */
    public List<Item> takeItems() {
        List<Item> taken = items;
        items = List.of();
        return taken;
    }

    /** Counts a message that is sent with the current time instead of its event time. */
    public void countRetimed() {
        retimed.incrementAndGet();
    }

    public int retimed() {
        return retimed.get();
    }
}
