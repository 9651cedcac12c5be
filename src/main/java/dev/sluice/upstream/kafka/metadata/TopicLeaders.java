package dev.sluice.upstream.kafka.metadata;

import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import dev.sluice.upstream.kafka.client.KafkaErrors;
import dev.sluice.upstream.kafka.network.BlockingClient;
import dev.sluice.upstream.kafka.network.BrokerAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.apache.kafka.common.requests.MetadataResponse.PartitionMetadata;
import org.apache.kafka.common.requests.MetadataResponse.TopicMetadata;

/**
 * A topic's partitions and their leaders, as one broker saw them.
 *
 * @param topicId zero if the broker is older than Kafka 2.8
 * @param leaders by partition, without the partitions that have no leader
 */
public record TopicLeaders(String topic, Uuid topicId, int partitions, Map<Integer, Leader> leaders) {
    /** How long a broker may report a topic as unknown while it is creating that topic. */
    private static final long CREATION_MILLIS = 1_500;

    /** A partition's leader. The epoch is empty if the broker has no reliable leader epochs. */
    public record Leader(BrokerAddress broker, Optional<Integer> epoch) {}

    /** Looks a topic up, without creating it. */
    public static TopicLeaders find(BlockingClient client, String topic) throws InterruptedException {
        return request(client, topic, false)
                .orElseThrow(() -> new UpstreamException(Scope.TOPIC, "the topic does not exist"));
    }

    /** Looks a topic up, and lets a broker that creates topics on use create it. */
    public static TopicLeaders findOrCreate(BlockingClient client, String topic) throws InterruptedException {
        Retries retries = new Retries(CREATION_MILLIS);
        Optional<TopicLeaders> found = request(client, topic, true);
        while (found.isEmpty()) {
            retries.pauseOrThrow(KafkaErrors.translate(Errors.UNKNOWN_TOPIC_OR_PARTITION.exception(), Scope.TOPIC));
            found = request(client, topic, true);
        }
        return found.get();
    }

    private static Optional<TopicLeaders> request(BlockingClient client, String topic, boolean create)
            throws InterruptedException {
        MetadataResponse response =
                client.ask(new MetadataRequest.Builder(List.of(topic), create), MetadataResponse.class);
        client.useBrokersOf(response);
        return of(response);
    }

    /**
     * Reads the response to a request for one topic. Returns empty if the topic does not exist.
     *
     * @throws UpstreamException if the broker reports any other error for the topic
     */
    public static Optional<TopicLeaders> of(MetadataResponse response) {
        TopicMetadata topic = response.topicMetadata().stream()
                .findFirst()
                .orElseThrow(() ->
                        new UpstreamException(Scope.TOPIC_UNAVAILABLE, "the broker says nothing about the topic"));
        if (topic.error() == Errors.UNKNOWN_TOPIC_OR_PARTITION) {
            return Optional.empty();
        }
        if (topic.error() != Errors.NONE) {
            throw KafkaErrors.ofPartition(0, topic.error());
        }
        if (topic.partitionMetadata().isEmpty()) {
            throw noLeader(0);
        }
        Map<Integer, Leader> leaders = new HashMap<>();
        for (PartitionMetadata partition : topic.partitionMetadata()) {
            Optional<Integer> epoch = partition.leaderEpoch.filter(unused -> response.hasReliableLeaderEpochs());
            partition
                    .leaderId
                    .map(response.brokersById()::get)
                    .ifPresent(
                            broker -> leaders.put(partition.partition(), new Leader(BrokerAddress.of(broker), epoch)));
        }
        return Optional.of(new TopicLeaders(
                topic.topic(), topic.topicId(), topic.partitionMetadata().size(), leaders));
    }

    /** Returns a partition's leader, or throws an {@link UpstreamException} if it has none. */
    public Leader leader(int partition) {
        Leader leader = leaders.get(partition);
        if (leader == null) {
            throw noLeader(partition);
        }
        return leader;
    }

    /**
     * Returns the partitions that each broker leads.
     *
     * @throws UpstreamException if a partition has no leader
     */
    public Map<BrokerAddress, List<Integer>> partitionsByBroker() {
        return IntStream.range(0, partitions)
                .boxed()
                .collect(Collectors.groupingBy(partition -> leader(partition).broker()));
    }

    /** Returns whether a partition has a lower leader epoch here than in the other view of the same topic. */
    public boolean isOlderThan(TopicLeaders other) {
        return IntStream.range(0, partitions)
                .anyMatch(partition -> epoch(partition) >= 0 && epoch(partition) < other.epoch(partition));
    }

    /** Returns the epoch of the partition's leader, or -1 if it is not known. */
    public int epoch(int partition) {
        return Optional.ofNullable(leaders.get(partition))
                .flatMap(Leader::epoch)
                .orElse(-1);
    }

    private static UpstreamException noLeader(int partition) {
        return new UpstreamException(Scope.TOPIC_UNAVAILABLE, "partition " + partition + " has no leader");
    }
}
