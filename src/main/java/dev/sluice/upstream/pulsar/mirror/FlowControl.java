package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.upstream.pulsar.client.ReceivedEntry;
import org.apache.pulsar.client.impl.ConsumerImpl;

/**
 * Grants a reader's permits by the size of the topic's entries. The stock client grants a fixed number, and the broker
 * may answer each permit with an entry of megabytes, all of which can be ahead of a response that the mirror awaits.
 * The stock client also fails to return the permits of some entries that it drops, so this class keeps its own count.
 */
final class FlowControl {
    /** The reader's receiver queue size, and the grant for as long as nothing is known of the entries. */
    static final int INITIAL_PERMITS = 1;

    private final ConsumerImpl<?> consumer;

    /** The permits whose entries have not been decoded yet. A batch may use more permits than there were. */
    private int unused;

    FlowControl(ConsumerImpl<?> consumer) {
        this.consumer = consumer;
        // A paused consumer sends no permits until it is resumed.
        consumer.pause();
    }

    void onEntry(ReceivedEntry entry) {
        unused -= entry.messages();
    }

    /** Keeps about this many permits granted, with one command for every half of them. */
    void keepGranted(int wanted) {
        if (unused <= wanted / 2) {
            consumer.increaseAvailablePermits(wanted - unused - consumer.getAvailablePermits());
            consumer.resume();
            consumer.pause();
            unused = wanted;
        }
    }
}
