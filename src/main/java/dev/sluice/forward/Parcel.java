package dev.sluice.forward;

import dev.sluice.message.StoredMessage;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The payload of one message to a connector: consecutive messages of one lane, appended by one run. A parcel with no
 * items is a probe, whose ack says that the upstream is ready for the topic.
 */
public final class Parcel {
    /**
     * One message.
     *
     * @param position in the log; for a replayed dead letter this is not the position in its id
     * @param ordinal how many messages the lane had before this one, which a resend repeats exactly
     */
    public record Item(StoredMessage message, long position, long ordinal) {}

    private final String topic;
    private final long run;
    private final boolean probe;
    private final AtomicInteger retimed = new AtomicInteger();
    private List<Item> items;
    private boolean last;

    Parcel(String topic, long run, List<Item> items) {
        this.topic = topic;
        this.run = run;
        this.items = items;
        this.probe = items.isEmpty();
    }

    static Parcel probe(String topic) {
        return new Parcel(topic, 0, List.of());
    }

    /** The local topic's name. */
    public String topic() {
        return topic;
    }

    public long run() {
        return run;
    }

    public boolean isProbe() {
        return probe;
    }

    /** Whether the topic moves to another connection once this is acknowledged. */
    public boolean isLast() {
        return last;
    }

    void markLast() {
        last = true;
    }

    /** Gives the items up, so that they need not stay in memory until the ack. */
    public List<Item> takeItems() {
        List<Item> taken = items;
        items = List.of();
        return taken;
    }

    /** Counts a message that is sent with the present time in place of its own. */
    public void countRetimed() {
        retimed.incrementAndGet();
    }

    int retimed() {
        return retimed.get();
    }
}
