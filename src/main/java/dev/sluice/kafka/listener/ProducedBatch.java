package dev.sluice.kafka.listener;

import dev.sluice.intake.Consignment;
import org.apache.kafka.common.record.DefaultRecordBatch;
import org.jspecify.annotations.Nullable;

/**
 * What a request holds for one partition, ready to be stored.
 *
 * @param producer {@link Identity#NONE} unless the producer is idempotent
 * @param transaction the transactional id, if the batch is part of a transaction
 */
record ProducedBatch(
        Consignment messages,
        int partition,
        Identity producer,
        int firstSequence,
        @Nullable String transaction) {
    /** For messages that have no position in the log, or not yet. */
    static final long NO_OFFSET = -1;

    int nextSequence() {
        return DefaultRecordBatch.incrementSequence(firstSequence, messages.count());
    }
}
