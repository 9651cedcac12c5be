package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.Harness;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Expensive
class DamageIT {
    /** About the number of messages in one block of an .sst file. */
    private static final long MAX_LOST = 15_000;

    @ParameterizedTest
    @CsvSource({".*blob,true", ".*sst,true", ".*\\.log,true", "MANIFEST.*,false"})
    void whatIsReadableIsDeliveredAndTheRestIsReported(String kind, boolean losesMessages) throws IOException {
        Upstream kafka = KafkaBroker.shared();
        History history = new History(kafka.newTopic(2), 1_000_000);
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"), List.of("sluice.store.max-size=16M"))) {
            agent.post("/v1/clusters/cloud/pause", "");
            // Large requests go to blob files, small ones to .sst files, and the last stay in the write-ahead log.
            for (int i = 0; i < 40; i++) {
                assertThat(history.trySend(agent, 10, "?property=noise:" + Urls.escape(ConnectorSuite.noise(8_000, i))))
                        .isTrue();
            }
            for (int i = 0; i < 150; i++) {
                history.send(agent, 200);
            }
            agent.kill().start();
            for (int i = 0; i < 20; i++) {
                history.send(agent, 200);
            }
            agent.kill();
            Path file = Harness.files(agent.folder.resolve("data"), kind).stream()
                    .max(Comparator.comparingLong(path -> path.toFile().length()))
                    .orElseThrow();
            Harness.flipBit(file, Files.size(file) * 3);
            byte[] damaged = Files.readAllBytes(file);
            assertThat(agent.cli("store", "verify").out()).contains("The store is damaged");

            agent.start();
            eventually(
                    () -> assertThat(agent.post("/v1/clusters/cloud/resume", "").status())
                            .isEqualTo(200));
            agent.awaitDrained("cloud");
            history.send(agent, 100);
            long lost = agent.awaitDrained("cloud").number("lost");

            assertThat(history.countLost(kafka)).isEqualTo(lost);
            assertThat(lost).isBetween(losesMessages ? 1L : 0, losesMessages ? MAX_LOST : 0L);
            String sentence = losesMessages
                    ? "Topic " + history.topic + " lost " + lost + " messages for cloud"
                    : "No undelivered message was lost";
            assertThat(List.of(
                            agent.status().object("store").list("damage").toString(),
                            agent.get("/q/health").text(),
                            agent.log()))
                    .allSatisfy(text -> assertThat(text).contains(sentence));
            assertThat(agent.folder.resolve("data/damaged/0001").resolve(file.getFileName()))
                    .hasBinaryContent(damaged);
        }
    }

    @Test
    void aTruncatedWriteAheadLogKeepsEarlierMessagesAndReusesNoId() throws IOException {
        try (AgentProcess agent = new AgentProcess().start()) {
            List.of("a", "b", "c").forEach(value -> agent.send("t", value));
            List<Json> before = agent.stored("t");
            agent.kill();
            Harness.run(
                    "truncate",
                    "-s",
                    "-5",
                    Harness.files(agent.folder, "\\d+\\.log").get(0));
            agent.start().send("t", "d");
            assertThat(agent.values("t")).containsExactly("a", "b", "d");
            assertThat(agent.stored("t").get(2).text("id"))
                    .isNotEqualTo(before.get(2).text("id"));
        }
    }

    @Test
    @OnDebian
    void afterAFailedSyncNothingIsAcknowledgedUntilTheStoreHasReopenedItself() throws IOException {
        try (AgentProcess agent = new AgentProcess("sluice.table.t.topic=t")) {
            FaultInjector faults = new FaultInjector(agent);
            agent.start().send("t?key=k", "before");
            faults.setSyncMode(FaultInjector.SyncMode.FAIL);
            for (int i = 0; i < 20; i++) {
                assertThat(agent.post("/v1/topics/t?key=k&producer=p&sequenceId=0", "in doubt")
                                .status())
                        .isEqualTo(503);
            }
            assertThat(agent.get("/q/health").status()).isEqualTo(503);
            assertThat(agent.values("t")).containsExactly("before");
            assertThat(agent.get("/v1/tables/t/keys/k").text()).isEqualTo("before");

            faults.setSyncMode(FaultInjector.SyncMode.WORK);
            eventually(() -> assertThat(agent.get("/q/health").status()).isEqualTo(200));
            assertThat(agent.send("t?key=j&producer=p&sequenceId=0", "after").number("accepted"))
                    .isEqualTo(1);
            assertThat(agent.log()).containsSubsequence("Input/output error", "The store is open again");
            agent.stop().start();
            assertThat(agent.values("t")).containsExactly("before", "after");
            assertThat(agent.get("/v1/tables/t/keys").lines())
                    .extracting(row -> row.text("value"))
                    .containsExactly("after", "before");
        }
    }

    @Test
    void aStoppedStoreCanBeInspectedVerifiedExportedAndReset() throws IOException {
        try (AgentProcess agent = new AgentProcess().start()) {
            agent.send("t?split=lines&key=k", "a\nb");
            agent.send("t?deliverAfter=1h", "later");
            for (String command : List.of("run", "store reset --yes")) {
                assertThat(agent.cli(command.split(" ", -1)))
                        .matches(run -> run.exit() == 1 && run.err().contains("another agent is using the store"));
            }
            agent.kill();

            assertThat(agent.cli("store", "inspect").out()).containsPattern("t +2 +1 +none 2");
            assertThat(agent.cli("store", "verify").exit()).isZero();
            assertThat(agent.cli("store", "export").out())
                    .containsSubsequence("\"a\"", "\"stored\"", "\"b\"", "\"later\"", "\"delayed\"");
            assertThat(agent.cli("store", "reset"))
                    .matches(run -> run.exit() == 1 && run.err().contains("discards for good 3 messages"));
            assertThat(agent.cliWithInput("yes\n".getBytes(UTF_8), "store", "reset")
                            .exit())
                    .isZero();
            assertThat(agent.start().status().object("topics").names()).isEmpty();

            Files.writeString(agent.kill().folder.resolve("data/FORMAT"), "3\n3\n");
            assertThat(agent.cli("run"))
                    .matches(run -> run.exit() == 1 && run.err().contains("use a newer Sluice"));
        }
    }
}
