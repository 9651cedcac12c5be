package dev.sluice.blackbox.uplink;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.KafkaCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * Disrupts a cluster of three brokers while one agent forwards to it both at least once and exactly once. The agent
 * keeps running, so neither kind of delivery may lose, reorder or repeat a message.
 */
@Expensive
@Execution(ExecutionMode.SAME_THREAD)
class KafkaClusterIT {
    /** The agent has one cluster for each kind of delivery, with the same name. */
    private static final List<String> DELIVERIES = List.of("at-least-once", "exactly-once");

    /** The messages of one topic, and the agent's cluster that forwards them. */
    private record Lane(String cluster, History history) {}

    private static KafkaCluster kafka;

    private final List<Lane> lanes = new ArrayList<>();
    private AgentProcess agent;
    private BackgroundSenders senders;

    @BeforeAll
    static void startCluster() {
        kafka = new KafkaCluster();
    }

    @AfterAll
    static void stopCluster() {
        kafka.close();
    }

    @BeforeEach
    void startForwarding() {
        agent = AgentProcess.with(DELIVERIES.stream()
                .flatMap(delivery -> kafka.cluster(delivery, "delivery=" + delivery).stream())
                .toList());
        senders = new BackgroundSenders(agent, Duration.ofMillis(rounds(50, 100)));
        awaitProgress(startLanes(2));
    }

    @AfterEach
    void checkThatEachMessageArrivedOnce() throws Exception {
        try (AgentProcess running = agent) {
            senders.close();
            DELIVERIES.forEach(running::awaitDrained);
            kafka.awaitAllReplicasInSync();
            assertThat(lanes)
                    .allSatisfy(lane -> assertThat(lane.history.check(kafka.brokers.get(0)))
                            .as("duplicates with %s%n%s", lane.cluster, running.log())
                            .isZero());
        }
    }

    @Test
    void leadersChange() {
        for (int round = 0; round < rounds(3, 60); round++) {
            kafka.moveLeaders();
            awaitProgress(lanes);
        }
    }

    @Test
    void brokersRestartInTurn() {
        for (int round = 0; round < rounds(3, 15); round++) {
            KafkaBroker broker = broker(round);
            broker.stop();
            awaitProgress(lanes);
            broker.startAgain();
            kafka.awaitAllReplicasInSync();
        }
    }

    @Test
    void aBrokerFreezes() {
        for (int round = 0; round < rounds(1, 9); round++) {
            KafkaBroker broker = broker(round);
            broker.freeze();
            try {
                awaitProgress(lanes);
            } finally {
                broker.unfreeze();
            }
            // A broker that has lost its partitions leads none until an election.
            kafka.moveLeaders();
        }
    }

    @Test
    void aTopicWithTooFewReplicasWaitsAloneAndTheStatusSaysWhy() {
        List<Lane> tolerant = List.copyOf(lanes);
        List<Lane> strict = startLanes(3);
        for (int round = 0; round < rounds(1, 6); round++) {
            awaitProgress(strict);
            KafkaBroker broker = broker(round);
            broker.stop();
            try {
                strict.forEach(lane -> eventually(() ->
                        assertThat(status(lane).text("error")).as(agent::log).contains("replicas")));
                eventually(() -> assertThat(agent.cli("check").out()).contains("fewer replicas in sync"));
                awaitProgress(tolerant);
            } finally {
                broker.startAgain();
            }
            kafka.awaitAllReplicasInSync();
        }
    }

    /** Starts a sender to a new topic for each kind of delivery. */
    private List<Lane> startLanes(int minInSyncReplicas) {
        List<Lane> started = DELIVERIES.stream()
                .map(cluster -> new Lane(cluster, new History(kafka.newTopic(minInSyncReplicas), 100)))
                .toList();
        started.forEach(lane -> senders.http(lane.history, "?clusters=" + lane.cluster));
        lanes.addAll(started);
        return started;
    }

    /** Waits for the delivery of messages that are sent from now on, and that are enough to reach every partition. */
    private void awaitProgress(List<Lane> expected) {
        Map<Lane, Integer> sent =
                expected.stream().collect(Collectors.toMap(lane -> lane, lane -> lane.history.lastAcknowledged()));
        sent.forEach((lane, before) -> eventually(() -> {
            assertThat(lane.history.lastAcknowledged()).isGreaterThan(before);
            assertThat(status(lane).number("delivered")).as(agent::log).isGreaterThan(before + 100);
        }));
    }

    private Json status(Lane lane) {
        return agent.cluster(lane.cluster).object("topics").object(lane.history.topic);
    }

    private static KafkaBroker broker(int round) {
        return kafka.brokers.get(round % kafka.brokers.size());
    }
}
