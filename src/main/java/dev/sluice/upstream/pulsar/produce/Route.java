package dev.sluice.upstream.pulsar.produce;

import dev.sluice.message.Placement;
import dev.sluice.upstream.OutboundBatch;
import java.util.Base64;
import org.apache.pulsar.client.impl.JavaStringHash;
import org.apache.pulsar.client.impl.Murmur3Hash32;
import org.apache.pulsar.common.naming.TopicName;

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
    int partition(OutboundBatch.Item item) {
        if (partitions <= 1) {
            return 0;
        }
        if (item.message().getPlacement() instanceof Placement.Partition chosen) {
            return chosen.index() % partitions;
        }
        String key = MessageMapper.partitionKey(item.message());
        byte[] orderingKey = key == null ? item.message().getOrderingKey() : null;
        if (orderingKey != null) {
            key = Base64.getEncoder().encodeToString(orderingKey);
        }
        if (key == null) {
            return (int) (item.ordinal() % partitions);
        }
        return (hash.equals("murmur3") ? Murmur3Hash32.getInstance() : JavaStringHash.getInstance()).makeHash(key)
                % partitions;
    }

    String partitionName(String topic, int partition) {
        return partitions == 0
                ? topic
                : TopicName.get(topic).getPartition(partition).toString();
    }

    /**
     * A batch's run id differs between topics, so lanes that share an upstream topic still have separate sequence ids.
     */
    String producerName(String agent, String cluster, long runId) {
        return "sluice-%s-%s-%016x-%s-%d-%d".formatted(agent, cluster, runId, hash, partitions, generation);
    }
}
