package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.upstream.pulsar.client.BrokerConsumer;
import dev.sluice.upstream.pulsar.client.Position;
import java.util.concurrent.ExecutionException;

/** A partition's current consumer, with its permits, its acks and how far it has come. */
final class OpenConsumer {
    private static final long END_RECHECK_IDLE_MILLIS = 10_000;

    final BrokerConsumer consumer;
    final Position start;

    private final MirrorConnection connection;
    private final boolean compacted;

    /** As of the latest request. */
    private BrokerConsumer.Progress progress = new BrokerConsumer.Progress(Position.EARLIEST, Position.EARLIEST);

    private long idleSince;
    private Position lastEntry = Position.EARLIEST;
    private Position lastAcknowledged = Position.EARLIEST;
    private int entries;
    /** The permits whose entries have not been decoded yet. A batch may use more permits than there were. */
    private int permits;

    OpenConsumer(MirrorConnection connection, BrokerConsumer consumer, boolean compacted, Position start) {
        this.connection = connection;
        this.consumer = consumer;
        this.compacted = compacted;
        this.start = start;
    }

    void fetchEnd() throws ExecutionException, InterruptedException {

        progress = connection.await(consumer.fetchProgress());
        idleSince = connection.now();
    }

    /** Returns the last entry that the consumer should get. If there is none, its entry is -1. */
    Position end() {
        return progress.last();
    }

    /** Waits until the broker has handled the acks, to which it answers with a migration if there has been one. */
    void awaitAcks() throws ExecutionException, InterruptedException {
        var unused = connection.await(consumer.fetchProgress());
        consumer.throwIfLost();
    }

    void onEntry(Position position, int messages) {
        lastEntry = position;
        permits -= messages;
        entries += entries < Integer.MAX_VALUE ? 1 : 0;
    }

    /**
     * Acknowledges the decoded entries, and keeps about this many permits granted, with one command for every half of
     * them. At first nothing is known of the entries' size. The compacted view is left at an entry that is not known
     * beforehand, and what is then on its way is wasted, so its permits grow only with what has been read.
     */
    void askForMore(int maxPermits) {
        if (lastEntry.isAfter(lastAcknowledged)) {
            consumer.acknowledge(lastEntry);
            lastAcknowledged = lastEntry;
            idleSince = connection.now();
        }
        int wanted = entries == 0 ? 1 : compacted ? Math.min(entries, maxPermits) : maxPermits;
        if (permits <= wanted / 2) {
            consumer.grant(wanted - permits);
            permits = wanted;
        }
    }

    /**
     * Returns whether the broker has passed the end without delivering it, as it does with a marker. Silence alone
     * does not prove that, so after a long one this asks the broker, and also fetches the end again.
     */
    boolean hasSkippedEnd() throws ExecutionException, InterruptedException {
        if (connection.now() - idleSince <= END_RECHECK_IDLE_MILLIS) {
            return false;
        }
        fetchEnd();
        return !end().isAfter(progress.acknowledged());
    }
}
