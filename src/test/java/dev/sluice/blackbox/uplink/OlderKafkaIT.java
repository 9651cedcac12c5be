package dev.sluice.blackbox.uplink;

import static dev.sluice.testing.Harness.rounds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.blackbox.Chaos;
import dev.sluice.blackbox.Chaos.Disruption;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.Upstream;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The main promises against Kafka 3.9, which has older request versions and the older protocol for transactions. */
@Expensive
@Execution(ExecutionMode.SAME_THREAD)
class OlderKafkaIT {
    private static KafkaBroker kafka;

    @BeforeAll
    static void startBroker() {
        kafka = KafkaBroker.startVersion3();
    }

    @AfterAll
    static void stopBroker() {
        kafka.close();
    }

    @Test
    void aBadLinkRepeatsNothing() throws Exception {
        assertEachMessageArrivesOnce("at-least-once", Disruption.CUT, Disruption.CUT, Disruption.SILENCE);
    }

    @Test
    void withExactlyOnceKillsRepeatNothingEither() throws Exception {
        assertEachMessageArrivesOnce("exactly-once", Disruption.KILL, Disruption.CUT, Disruption.SILENCE);
    }

    @Test
    void aRestartOfTheBrokerRepeatsNothing() throws Exception {
        History history = new History(kafka.newTopic(3), 10);
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"))) {
            history.send(agent, 100);
            agent.awaitDrained("cloud");
            try (BackgroundSenders senders = new BackgroundSenders(agent, Duration.ofMillis(20))) {
                senders.http(history, "");
                kafka.stop();
                kafka.startAgain();
            }
            agent.awaitDrained("cloud");
            assertThat(history.check(kafka)).as("duplicates").isZero();
        }
    }

    private static void assertEachMessageArrivesOnce(String delivery, Disruption... disruptions) throws Exception {
        List<History> histories = List.of(new History(kafka.newTopic(3), 10), new History(kafka.newTopic(2), 0));
        try (Upstream.Tunnel tunnel = kafka.tunnel(0, 20);
                AgentProcess agent =
                        AgentProcess.with(tunnel.cluster("cloud", "delivery=" + delivery, "request-timeout=2s"))) {
            Chaos.run(agent, tunnel, histories, rounds(4, 60), 3, disruptions);
            agent.awaitDrained("cloud");
            assertThat(histories)
                    .allSatisfy(history ->
                            assertThat(history.check(kafka)).as("duplicates").isZero());
        }
    }
}
