package dev.sluice.kafka.listener;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.apache.kafka.common.protocol.Errors;

/** One producer's last batches for one partition, and Kafka's rules for what may follow them. */
record RecentBatches(short epoch, int nextSequence, List<Stored> batches) {
    /** As many as a producer may have in flight. */
    private static final int KEPT = 5;

    record Stored(int firstSequence, int count, long offset) {}

    /** The offset that the batch got, if this is a retry. */
    OptionalLong offsetOf(ProducedBatch batch) {
        for (Stored stored : batches) {
            if (batch.producer().epoch() == epoch
                    && batch.firstSequence() == stored.firstSequence
                    && batch.messages().count() == stored.count) {
                return OptionalLong.of(stored.offset);
            }
        }
        return OptionalLong.empty();
    }

    void checkIsNext(ProducedBatch batch) {
        if (batch.producer().epoch() < epoch) {
            throw new Rejection(Errors.INVALID_PRODUCER_EPOCH, "the producer has gone on to a later epoch");
        }
        int expected = batch.producer().epoch() > epoch ? 0 : nextSequence;
        if (batch.firstSequence() != expected) {
            throw new Rejection(
                    Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, "the batch does not follow its producer's last one");
        }
    }

    RecentBatches with(ProducedBatch batch, long offset) {
        List<Stored> kept = new ArrayList<>(KEPT);
        kept.add(new Stored(batch.firstSequence(), batch.messages().count(), offset));
        if (batch.producer().epoch() == epoch) {
            kept.addAll(batches.subList(0, Math.min(batches.size(), KEPT - 1)));
        }
        return new RecentBatches(batch.producer().epoch(), batch.nextSequence(), kept);
    }

    ByteWriter encode() {
        ByteWriter out = new ByteWriter().varint(epoch).varint(nextSequence);
        return out.list(
                batches,
                stored -> out.varint(stored.firstSequence).varint(stored.count).varint(stored.offset));
    }

    static RecentBatches read(ByteReader in) {
        return new RecentBatches(
                (short) in.count(), in.count(), in.list(() -> new Stored(in.count(), in.count(), in.varint())));
    }
}
