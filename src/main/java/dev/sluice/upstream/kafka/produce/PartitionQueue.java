package dev.sluice.upstream.kafka.produce;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.apache.kafka.common.record.RecordBatch;
import org.jspecify.annotations.Nullable;

/** The unacknowledged record batches of one partition, in order, and the sequence numbers that they get. */
final class PartitionQueue {
    /** A broker recognizes a duplicate of a producer's last five batches. */
    static final int MAX_UNACKED_BATCHES = 5;

    /** A broker forgets an idle producer, by default after a day. This is far below any usual setting. */
    private static final long KNOWN_TO_BROKER_MILLIS = TimeUnit.MINUTES.toMillis(5);

    private static final long NEVER = Long.MIN_VALUE / 2;

    final int index;
    private final Deque<ProducerBatch> batches = new ArrayDeque<>(2);
    private long producerId = RecordBatch.NO_PRODUCER_ID;
    private short epoch;
    private int nextSequence;
    private boolean needsNewEpoch;

    /** The time of the last ack, unless an attempt has failed since. */
    private long lastAckAt = NEVER;

    PartitionQueue(int index) {
        this.index = index;
    }

    Collection<ProducerBatch> batches() {
        return batches;
    }

    void add(ProducerBatch batch) {
        batches.add(batch);
        batch.parts.forEach(part -> part.lane().addEncoded(part.positions()));
    }

    boolean isOldest(ProducerBatch batch) {
        return batches.peek() == batch;
    }

    /** Returns the batch that may be sent next, if there is one. */
    @Nullable
    ProducerBatch nextToSend(boolean idempotent, long elapsed) {
        // A broker that does not know the producer would store the second batch even if the first one failed.
        int window = idempotent && elapsed - lastAckAt < KNOWN_TO_BROKER_MILLIS ? MAX_UNACKED_BATCHES : 1;
        for (ProducerBatch batch : batches) {
            if (window-- == 0) {
                break;
            }
            if (!batch.inFlight && !batch.stored) {
                return batch;
            }
        }
        return null;
    }

    /** Returns whether the next batch without a sequence number can get one under this producer id. */
    boolean hasEpochLeft(long id) {
        return id != producerId || !needsNewEpoch || epoch < Short.MAX_VALUE;
    }

    /** An idempotent producer may raise its epoch by itself, and the broker keeps one for each partition. */
    void assignSequence(ProducerBatch batch, long latestProducerId) {
        boolean continuesSequence = producerId != RecordBatch.NO_PRODUCER_ID && !needsNewEpoch;
        if (!continuesSequence) {
            epoch = latestProducerId == producerId ? (short) (epoch + 1) : 0;
            startSequence(latestProducerId);
        }
        takeSequence(batch, false);
    }

    /** A transactional producer gets its epoch from the coordinator. */
    void assignSequence(ProducerBatch batch, long transactionalProducerId, short transactionalEpoch) {
        if (producerId != transactionalProducerId || epoch != transactionalEpoch) {
            epoch = transactionalEpoch;
            startSequence(transactionalProducerId);
        }
        takeSequence(batch, true);
    }

    private void startSequence(long id) {
        producerId = id;
        nextSequence = 0;
        needsNewEpoch = false;
    }

    private void takeSequence(ProducerBatch batch, boolean transactional) {
        batch.writeHeader(producerId, epoch, nextSequence, transactional);
        nextSequence = DefaultRecordBatch.incrementSequence(nextSequence, batch.count);
    }

    void stored(ProducerBatch batch, long elapsed) {
        batch.stored = true;
        batch.parts.forEach(part -> part.lane().addRetimed(part.retimed()));
        if (isOldest(batch)) {
            lastAckAt = elapsed;
        }
        while (!batches.isEmpty() && batches.element().stored) {
            batches.remove();
        }
    }

    /** After a failure the batches go one at a time, until one is acknowledged. */
    void attemptFailed() {
        lastAckAt = NEVER;
    }

    /** Drops all batches. The messages of those that are not stored will be encoded again. */
    void discard() {
        for (ProducerBatch batch : batches) {
            batch.discarded = true;
            needsNewEpoch |= batch.sequenced;
            if (!batch.stored) {
                batch.parts.forEach(part -> part.lane().removeEncoded(part.positions()));
            }
        }
        batches.clear();
        attemptFailed();
    }

    /** Drops all batches, and makes the next one start a new sequence, because the broker's state is gone. */
    void reset() {
        discard();
        needsNewEpoch = true;
    }
}
