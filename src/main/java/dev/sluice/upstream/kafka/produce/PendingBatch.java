package dev.sluice.upstream.kafka.produce;

import dev.sluice.upstream.OutboundBatch;
import org.eclipse.microprofile.reactive.messaging.Message;

/** An outbound batch that the producer has received and not yet answered. */
final class PendingBatch {
    final Message<OutboundBatch> message;
    final LaneProgress lane;

    /** Counts the batches of one upstream topic in their order of arrival. */
    final long serial;

    /** The transaction that the batch was encoded for. */
    long transaction;

    PendingBatch(Message<OutboundBatch> message, LaneProgress lane, long serial) {
        this.message = message;
        this.lane = lane;
        this.serial = serial;
    }

    OutboundBatch payload() {
        return message.getPayload();
    }
}
