package dev.sluice.server.kafka.state;

import dev.sluice.intake.AppendRequest;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.jspecify.annotations.Nullable;

/**
 * A request's records for one partition, ready to be stored.
 *
 * @param producer {@link ProducerIdAndEpoch#NONE} unless the producer is idempotent
 * @param transactionalId null unless the batch is part of a transaction
 */
public record ProducedBatch(
        AppendRequest messages,
        int partition,
        ProducerIdAndEpoch producer,
        int firstSequence,
        @Nullable String transactionalId) {
    /** The offset that is reported for delayed or transactional messages, which have no position in the log yet. */
    public static final long NO_OFFSET = -1;

    int nextSequence() {
        return DefaultRecordBatch.incrementSequence(firstSequence, messages.count());
    }
}
