package dev.sluice.blackbox.uplink;

import static dev.sluice.testing.Harness.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Harness;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.KafkaProxy;
import dev.sluice.testing.PulsarBroker;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Replaces the last release, which -Dreleased names, with the program under test in the middle of a drain. */
@EnabledIfSystemProperty(named = "released", matches = ".+")
class UpgradeIT {
    private static final int BACKLOG = 30_000;

    /** Keeps the backlog many times larger than what can be in flight. */
    private static final String SMALL_WINDOW = "window=256K";

    /** The last request of the release that the proxy sees, and whether the broker gets it. It has no response. */
    enum Interruption {
        OPEN(ApiKeys.PRODUCE, true),
        IN_DOUBT_AND_NOT_COMMITTED(ApiKeys.END_TXN, false),
        IN_DOUBT_AND_COMMITTED(ApiKeys.END_TXN, true);

        final ApiKeys lastRequest;
        final boolean reachesBroker;

        Interruption(ApiKeys lastRequest, boolean reachesBroker) {
            this.lastRequest = lastRequest;
            this.reachesBroker = reachesBroker;
        }
    }

    /** Lets two transactions commit, interrupts the third, and then closes every connection until the upgrade. */
    private static final class Interrupter implements KafkaProxy.Handler {
        private final Interruption interruption;
        private final AtomicInteger commits = new AtomicInteger();
        volatile boolean interrupted;
        volatile boolean upgraded;

        Interrupter(Interruption interruption) {
            this.interruption = interruption;
        }

        @Override
        public byte[] handle(KafkaProxy.Request request) throws IOException {
            if (upgraded) {
                return request.forward();
            }
            if (interrupted) {
                return null;
            }
            if (commits.get() == 2 && request.api() == interruption.lastRequest) {
                if (interruption.reachesBroker) {
                    request.forward();
                }
                interrupted = true;
                return null;
            }
            if (request.api() == ApiKeys.END_TXN) {
                commits.incrementAndGet();
            }
            return request.forward();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aKafkaTransactionIsNeitherLostNorRepeated(Interruption interruption) throws Exception {
        KafkaBroker kafka = KafkaBroker.shared();
        List<History> histories = histories(kafka);
        Interrupter interrupter = new Interrupter(interruption);
        try (KafkaProxy proxy = new KafkaProxy(kafka, interrupter);
                AgentProcess agent =
                        releaseInMidDrain(proxy.cluster("cloud", "delivery=exactly-once", SMALL_WINDOW), histories)) {
            eventually(() -> assertThat(interrupter.interrupted).as(agent::log).isTrue());
            upgrade(agent.kill());
            interrupter.upgraded = true;
            assertEachMessageArrivesOnce(agent, kafka, histories);
        }
    }

    @Test
    void aCleanStopRepeatsNothingInKafka() throws Exception {
        KafkaBroker kafka = KafkaBroker.shared();
        List<History> histories = histories(kafka);
        try (Upstream.Tunnel tunnel = kafka.tunnel(0, 100);
                AgentProcess agent = releaseInMidDrain(tunnel.cluster("cloud", SMALL_WINDOW), histories)) {
            awaitFirstDeliveries(agent);
            upgrade(agent.stop());
            assertEachMessageArrivesOnce(agent, kafka, histories);
        }
    }

    @Test
    void anUnacknowledgedPulsarWindowIsNeitherLostNorRepeated() throws Exception {
        PulsarBroker pulsar = PulsarBroker.shared();
        List<History> histories = histories(pulsar);
        try (Upstream.Tunnel tunnel = pulsar.tunnel(0, 300);
                AgentProcess agent = releaseInMidDrain(tunnel.cluster("cloud", SMALL_WINDOW), histories)) {
            awaitFirstDeliveries(agent);
            // What has entered the link still reaches the broker after the kill, but its acks reach nobody.
            long sent = tunnel.link.uplinkBytes();
            eventually(() -> assertThat(tunnel.link.uplinkBytes()).isGreaterThan(sent + 2_000));
            agent.kill();
            Thread.sleep(1_000);
            tunnel.link.cut();
            upgrade(agent);
            assertThat(histories.stream()
                            .mapToLong(history -> pulsar.read(history.topic).size())
                            .sum())
                    .as("messages at the broker")
                    .isGreaterThan(agent.cluster("cloud").number("delivered"));
            tunnel.link.heal();
            assertEachMessageArrivesOnce(agent, pulsar, histories);
        }
    }

    @Test
    void theReleaseRefusesAnUpgradedStoreAndLeavesItAlone() throws Exception {
        try (AgentProcess agent = new AgentProcess().start()) {
            agent.send("t", "v");
            agent.stop().useProgram(System.getProperty("released"));
            Map<Path, String> before = Harness.contents(agent.folder.resolve("data"));
            for (String command : List.of("run", "store inspect", "store reset --yes")) {
                assertThat(agent.cli(command.split(" ", -1)))
                        .matches(run -> run.exit() == 1 && run.err().matches("sluice: .* use a newer Sluice\n"));
            }
            assertThat(Harness.contents(agent.folder.resolve("data"))).isEqualTo(before);
        }
    }

    private static List<History> histories(Upstream upstream) {
        return List.of(new History(upstream.newTopic(3), 10), new History(upstream.newTopic(2), 0));
    }

    private static AgentProcess releaseInMidDrain(List<String> cluster, List<History> histories) {
        AgentProcess agent = new AgentProcess()
                .useProgram(System.getProperty("released"))
                .configure(cluster)
                .start();
        agent.pause("cloud");
        histories.forEach(history -> history.send(agent, BACKLOG / histories.size()));
        agent.resume("cloud");
        return agent;
    }

    private static void awaitFirstDeliveries(AgentProcess agent) {
        eventually(() -> assertThat(agent.cluster("cloud").number("delivered"))
                .as(agent::log)
                .isGreaterThan(1_000));
    }

    private static void upgrade(AgentProcess stopped) {
        stopped.useProgram(System.getProperty("sluice.under.test")).start();
        assertThat(stopped.cluster("cloud").number("pending")).isPositive();
    }

    private static void assertEachMessageArrivesOnce(AgentProcess agent, Upstream upstream, List<History> histories) {
        histories.forEach(history -> history.send(agent, 100));
        agent.awaitDrained("cloud");
        assertThat(histories)
                .allSatisfy(history ->
                        assertThat(history.check(upstream)).as("duplicates").isZero());
    }
}
