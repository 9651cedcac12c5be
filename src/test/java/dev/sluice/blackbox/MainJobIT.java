package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.Ports;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The README's main use case, against a Kafka broker with its default settings. */
class MainJobIT {
    private static final int MILLION = 1_000_000;
    /** The number of this test's messages in the default window of 12 MiB, plus one batch. */
    private static final int WINDOW_MESSAGES = 110_000;

    @Test
    void aMillionReadingsSurviveAnOutageAndKillsDuringIntakeAndDrain() throws Exception {
        History history = new History("readings", 100);
        try (KafkaBroker kafka = new KafkaBroker();
                AgentProcess agent =
                        AgentProcess.with(kafka.cluster("cloud"), List.of("sluice.table.latest.topic=readings"))) {
            long outageBegan = System.nanoTime();
            history.send(agent, MILLION / 2);
            assertTableHasTheLatest(agent, history);

            int before = history.lastAcknowledged();
            CompletableFuture<?> sender = CompletableFuture.runAsync(() -> {
                for (int i = 0; i < 400 && history.trySend(agent, 1_000); i++) {}
            });
            eventually(() -> assertThat(
                            agent.status().object("topics").object("readings").number("stored"))
                    .isGreaterThan(before + 20_000));
            agent.kill();
            sender.join();
            agent.start();
            assertThat(agent.cli("table", "get", "latest", history.key(history.lastAcknowledged()))
                            .out())
                    .isIn(
                            History.value(history.lastAcknowledged()) + "\n",
                            History.value(history.lastAcknowledged() + 1_000) + "\n");
            history.send(agent, MILLION - history.lastAcknowledged() + 1_000);
            assertTableHasTheLatest(agent, history);

            // The long run outlasts the last of the stock client's default timeouts, which is nine minutes.
            Thread.sleep(Math.max(
                    0,
                    Duration.ofSeconds(rounds(0, 560))
                            .minusNanos(System.nanoTime() - outageBegan)
                            .toMillis()));
            eventually(() -> assertThat(agent.cluster("cloud").text("state")).isEqualTo("offline"));
            assertThat(agent.get("/q/health").status()).isEqualTo(200);

            kafka.start(List.of());
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("delivered")).isPositive());
            agent.kill().start();
            assertThat(agent.cluster("cloud").number("pending"))
                    .as("what was left at the kill")
                    .isPositive();
            assertTableHasTheLatest(agent, history);

            assertThat(agent.awaitDrained("cloud").number("delivered")).isGreaterThanOrEqualTo(MILLION);
            assertThat(history.check(kafka)).as("duplicates").isLessThan(WINDOW_MESSAGES);
            eventually(() -> assertThat(
                            agent.status().object("topics").object("readings").number("stored"))
                    .isZero());
            assertTableHasTheLatest(agent, history);
        }
    }

    @Test
    void startsAndAcceptsWithNoBrokerAndNoDnsAndLogsEachOutageOnce() throws Exception {
        try (AgentProcess agent = new AgentProcess(
                        // The resolver refuses a DNS label of this length before it sends any query.
                        "sluice.cluster.nameless.servers=" + "x".repeat(64) + ".invalid:9092",
                        "sluice.cluster.absent.servers=127.0.0.1:" + Ports.take(1),
                        "sluice.cluster.absent.request-timeout=500ms")
                .start()) {
            agent.send("readings", "one");
            eventually(() -> assertThat(agent.cluster("nameless").text("error")).contains("resolved"));
            eventually(() -> assertThat(agent.cluster("absent").text("error")).contains("Connection refused"));
            Thread.sleep(3_000);
            assertThat(agent.log().lines().filter(line -> line.contains("WARN")))
                    .hasSize(2);
            assertThat(agent.cluster("absent").number("pending")).isEqualTo(1);
            agent.stop();
        }
    }

    private static void assertTableHasTheLatest(AgentProcess agent, History history) {
        int last = history.lastAcknowledged();
        assertThat(agent.cli("table", "get", "latest", history.key(last)).out()).isEqualTo(History.value(last) + "\n");
    }
}
