package dev.sluice.server.kafka.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.server.kafka.protocol.ApiErrorException;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.apache.kafka.common.protocol.Errors;

/** One producer's last batches for one partition, and Kafka's rules for what may follow them. */
record ProducerStateEntry(short epoch, int nextSequence, List<BatchMetadata> batches) {
    /** The most batches that an idempotent producer may have in flight. */
    private static final int BATCHES_TO_RETAIN = 5;

    record BatchMetadata(int firstSequence, int count, long offset) {}

    /** Returns the original's offset if the batch is a retry. */
    OptionalLong findDuplicate(ProducedBatch batch) {
        for (BatchMetadata stored : batches) {
            if (batch.producer().epoch() == epoch
                    && batch.firstSequence() == stored.firstSequence
                    && batch.messages().count() == stored.count) {
                return OptionalLong.of(stored.offset);
            }
        }
        return OptionalLong.empty();
    }

    void checkSequence(ProducedBatch batch) {
        if (batch.producer().epoch() < epoch) {
            throw new ApiErrorException(Errors.INVALID_PRODUCER_EPOCH, "the producer has gone on to a later epoch");
        }
        int expected = batch.producer().epoch() > epoch ? 0 : nextSequence;
        if (batch.firstSequence() != expected) {
            throw new ApiErrorException(
                    Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, "the batch does not follow its producer's last one");
        }
    }

    ProducerStateEntry with(ProducedBatch batch, long offset) {
        List<BatchMetadata> kept = new ArrayList<>(BATCHES_TO_RETAIN);
        kept.add(new BatchMetadata(batch.firstSequence(), batch.messages().count(), offset));
        if (batch.producer().epoch() == epoch) {
            kept.addAll(batches.subList(0, Math.min(batches.size(), BATCHES_TO_RETAIN - 1)));
        }
        return new ProducerStateEntry(batch.producer().epoch(), batch.nextSequence(), kept);
    }

    ByteWriter encode() {
        ByteWriter out = new ByteWriter().varint(epoch).varint(nextSequence);
        return out.list(
                batches,
                stored -> out.varint(stored.firstSequence).varint(stored.count).varint(stored.offset));
    }

    static ProducerStateEntry read(ByteReader in) {
        return new ProducerStateEntry(
                (short) in.count(), in.count(), in.list(() -> new BatchMetadata(in.count(), in.count(), in.varint())));
    }
}
