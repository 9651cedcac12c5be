package dev.sluice.pulsar;

import dev.sluice.forward.Parcel;
import dev.sluice.message.Placement;
import java.util.Base64;
import org.apache.pulsar.client.impl.JavaStringHash;
import org.apache.pulsar.client.impl.Murmur3Hash32;
import org.apache.pulsar.common.naming.TopicName;

/**
 * How a topic's messages are spread over its partitions, from one position on.
 *
 * @param partitions 0 for a topic that is not partitioned
 * @param generation rises when the broker's marks under the old producer name can no longer be trusted
 */
record Route(long from, int partitions, String hash, int generation) {
    /** As the stock router does it. Keyless messages take turns by a count that is stored, and not by the clock. */
    int partition(Parcel.Item item) {
        if (partitions <= 1) {
            return 0;
        }
        if (item.message().getPlacement() instanceof Placement.Partition chosen) {
            return chosen.index() % partitions;
        }
        String key = Fields.partitionKey(item.message());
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

    /** A batch's run differs between topics, so lanes that share an upstream topic still have their own marks. */
    String producerName(String agent, String cluster, long run) {
        return "sluice-%s-%s-%016x-%s-%d-%d".formatted(agent, cluster, run, hash, partitions, generation);
    }
}
