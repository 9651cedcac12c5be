package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.Message;
import dev.sluice.message.internal.MessageView;
import dev.sluice.upstream.OutboundCursor;
import java.util.HexFormat;

/**
 * How a topic's messages are assigned to its partitions, from position {@code from} on.
 *
 * @param partitions 0 for a topic that is not partitioned
 * @param generation incremented when the broker's last sequence ids for the old producer name can no longer be trusted
 */
record Route(long from, int partitions, String hash, int generation) {
    /**
     * Matches the stock router, except that keyless messages go round-robin by their stored ordinal instead of by time.
     */
    int partition(OutboundCursor cursor, PartitionKey key) {
        if (partitions <= 1) {
            return 0;
        }
        MessageView message = cursor.message();
        if (message.partition() != Message.UNSET) {
            return message.partition() % partitions;
        }
        if (!key.isPresent() && !message.orderingKey().isPresent()) {
            return (int) (cursor.ordinal() % partitions);
        }
        PartitionKey routingKey = key.isPresent() ? key : PartitionKey.ofOrderingKey(message);
        return ((hash.equals("murmur3") ? routingKey.murmur3Hash() : routingKey.javaStringHash()) & Integer.MAX_VALUE)
                % partitions;
    }

    /**
     * A batch's run id differs between topics, so lanes that share an upstream topic still have separate sequence ids.
     */
    String producerName(String agent, String cluster, long runId) {
        return "sluice-" + agent + "-" + cluster + "-" + HexFormat.of().toHexDigits(runId) + "-" + hash + "-"
                + partitions + "-" + generation;
    }
}
