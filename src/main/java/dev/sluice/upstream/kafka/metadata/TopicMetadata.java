package dev.sluice.upstream.kafka.metadata;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** What one metadata response says about a topic. */
public record TopicMetadata(Errors error, Uuid id, List<Partition> partitions) {
    /** One partition of the topic. Its leader is null while it has none. */
    public record Partition(@Nullable BrokerAddress leader, int replicas, int inSyncReplicas) {}

    private static final Partition UNKNOWN = new Partition(null, 0, 0);

    static TopicMetadata of(MetadataResponseTopic topic, Map<Integer, BrokerAddress> brokers) {
        List<Partition> partitions =
                new ArrayList<>(Collections.nCopies(topic.partitions().size(), UNKNOWN));
        for (MetadataResponsePartition partition : topic.partitions()) {
            if (partition.partitionIndex() >= 0 && partition.partitionIndex() < partitions.size()) {
                partitions.set(
                        partition.partitionIndex(),
                        new Partition(
                                brokers.get(partition.leaderId()),
                                partition.replicaNodes().size(),
                                partition.isrNodes().size()));
            }
        }
        Errors error = Errors.forCode(topic.errorCode());
        return new TopicMetadata(
                error == Errors.NONE && partitions.isEmpty() ? Errors.LEADER_NOT_AVAILABLE : error,
                topic.topicId(),
                partitions);
    }

    public static TopicMetadata missing() {
        return new TopicMetadata(Errors.UNKNOWN_TOPIC_OR_PARTITION, Uuid.ZERO_UUID, List.of());
    }

    public Partition partition(int index) {
        return index < partitions.size() ? partitions.get(index) : UNKNOWN;
    }

    /** Returns whether the error is one that a broker also gives while it is creating the topic. */
    public boolean mayBeCreating() {
        return error.exception() instanceof RetriableException;
    }

    /** Describes the error. */
    public UpstreamException failure() {
        return mayBeCreating() && error != Errors.UNKNOWN_TOPIC_OR_PARTITION
                ? new UpstreamException(Scope.TOPIC_UNAVAILABLE, "the topic is not available: " + error.message())
                : KafkaErrors.translate(error.exception(), Scope.TOPIC);
    }
}
