package dev.sluice.testing;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;

/** Three real Kafka brokers, each also a controller. Every partition has a replica on each of them. */
public final class KafkaCluster implements AutoCloseable {
    private static final int SIZE = 3;

    /** Each broker's node id is its index. */
    public final List<KafkaBroker> brokers =
            Stream.generate(KafkaBroker::new).limit(SIZE).toList();

    private final String servers = brokers.stream().map(KafkaBroker::servers).collect(Collectors.joining(","));
    private final Admin admin;

    public KafkaCluster() {
        String voters = IntStream.range(0, SIZE)
                .mapToObj(id -> id + "@127.0.0.1:" + (brokers.get(id).port + 1))
                .collect(Collectors.joining(","));
        // The brokers would otherwise each start the same download.
        Harness.run("deploy/broker", "fetch", "kafka");
        for (int id = 0; id < SIZE; id++) {
            brokers.get(id)
                    .spawn(
                            "kafka",
                            KafkaBroker.LIGHT_JVM,
                            List.of(
                                    "node.id=" + id,
                                    "controller.quorum.voters=" + voters,
                                    "default.replication.factor=" + SIZE,
                                    "min.insync.replicas=2",
                                    "offsets.topic.replication.factor=" + SIZE,
                                    "transaction.state.log.replication.factor=" + SIZE,
                                    "transaction.state.log.min.isr=2",
                                    "auto.create.topics.enable=false",
                                    "broker.heartbeat.interval.ms=500",
                                    "broker.session.timeout.ms=6000",
                                    "log.index.size.max.bytes=65536",
                                    "num.network.threads=1",
                                    "num.io.threads=2"));
        }
        brokers.forEach(Upstream::awaitReady);
        admin = Admin.create(Map.<String, Object>of("bootstrap.servers", servers));
    }

    /** Returns the settings of a cluster in the agent's configuration. */
    public List<String> cluster(String name, String... more) {
        return brokers.get(0).settings(name, List.of("servers=" + servers), more);
    }

    /** Creates a topic of which each broker leads two partitions. */
    public String newTopic(int minInSyncReplicas) {
        NewTopic topic = new NewTopic(Harness.unique("topic"), 2 * SIZE, (short) SIZE)
                .configs(Map.of("min.insync.replicas", Integer.toString(minInSyncReplicas)));
        unchecked(() -> admin.createTopics(List.of(topic)).all().get());
        return topic.name();
    }

    /** Gives every partition another leader. Internal topics are included, so the coordinators move too. */
    public void moveLeaders() {
        Map<TopicPartition, Optional<NewPartitionReassignment>> orders = new HashMap<>();
        Map<TopicPartition, Integer> leaders = new HashMap<>();
        awaitAllReplicasInSync().forEach((partition, state) -> {
            List<Integer> replicas = IntStream.rangeClosed(1, SIZE)
                    .mapToObj(i -> (state.leader().id() + i) % SIZE)
                    .toList();
            orders.put(partition, Optional.of(new NewPartitionReassignment(replicas)));
            leaders.put(partition, replicas.get(0));
        });
        unchecked(() -> admin.alterPartitionReassignments(orders).all().get());
        eventually(() -> {
            admin.electLeaders(ElectionType.PREFERRED, leaders.keySet())
                    .partitions()
                    .get();
            Map<TopicPartition, TopicPartitionInfo> now = awaitAllReplicasInSync();
            leaders.forEach((partition, leader) ->
                    assertThat(now.get(partition).leader().id()).isEqualTo(leader));
        });
    }

    /** Waits until the cluster is healthy, and returns the state of each partition. */
    public Map<TopicPartition, TopicPartitionInfo> awaitAllReplicasInSync() {
        Map<TopicPartition, TopicPartitionInfo> partitions = new HashMap<>();
        eventually(() -> {
            Set<String> topics = admin.listTopics(new ListTopicsOptions().listInternal(true))
                    .names()
                    .get();
            var descriptions = admin.describeTopics(topics).allTopicNames();
            assertThat(descriptions).succeedsWithin(Duration.ofMinutes(1));
            descriptions
                    .get()
                    .forEach((topic, description) -> description
                            .partitions()
                            .forEach(state -> partitions.put(new TopicPartition(topic, state.partition()), state)));
            assertThat(partitions.values())
                    .allMatch(state -> state.leader() != null && state.isr().size() == SIZE);
        });
        return partitions;
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
        brokers.forEach(KafkaBroker::close);
    }
}
