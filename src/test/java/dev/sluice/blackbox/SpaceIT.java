package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.printFigure;
import static dev.sluice.testing.Harness.rounds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Response;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.Harness;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.LoopDisk;
import dev.sluice.testing.OnDebian;
import dev.sluice.testing.Shell;
import dev.sluice.testing.Upstream;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Expensive
class SpaceIT {
    private static final long MB = 1 << 20;

    private final Upstream kafka = KafkaBroker.shared();
    private final String bulk = kafka.newTopic(1);
    private final History history = new History(kafka.newTopic(1), 10);

    /** Large messages go to blob files. Small ones stay in .sst files, which compaction rewrites. */
    @ParameterizedTest
    @ValueSource(ints = {200_000, 4_000})
    void theQuotaBoundsTheWholeFolderAndAFullStoreDrainsUnderALoweredQuota(int messageBytes) throws Exception {
        try (AgentProcess agent = paused("sluice.store.max-size=32M")) {
            File folder = agent.folder.resolve("data").toFile();
            AtomicLong peak = new AtomicLong();
            try (BackgroundSenders watcher = new BackgroundSenders(agent, Duration.ofMillis(2))) {
                watcher.repeat(unused -> peak.accumulateAndGet(size(folder), Math::max));
                history.send(agent, 1_000);
                Response refusal = fill(agent, messageBytes);
                assertThat(refusal.status()).isEqualTo(503);
                Response ready = agent.get("/q/health/ready");
                assertThat(ready.status()).as("while small topics are accepted").isEqualTo(200);
                assertThat(ready.text()).contains("the largest topics are refused");
                assertThat(refusal.text()).contains("sluice.store.max-size");
                assertThat(agent.values(history.topic)).hasSize(1_000);
            }
            assertThat(peak.get()).isBetween(24 * MB, 32 * MB);

            agent.kill().configure(settings("sluice.store.max-size=4M")).start();
            assertThat(history.trySend(agent, 1)).isFalse();
            agent.post("/v1/clusters/cloud/resume", "");
            agent.awaitDrained("cloud");
            eventually(() -> assertThat(size(new File(folder, "db"))).isLessThan(MB));
            history.send(agent, 1_000);
            agent.awaitDrained("cloud");
            history.check(kafka);
        }
    }

    @Test
    void aDropOldestTopicCannotFillTheStoreForOtherTopics() throws Exception {
        History telemetry = new History(kafka.newTopic(1), 1_000_000);
        try (AgentProcess agent =
                paused("sluice.store.max-size=4M", "sluice.topic." + telemetry.topic + ".when-full=drop-oldest")) {
            for (int round = 0; round < 300; round++) {
                String noise = "?property=noise:" + Urls.escape(ConnectorSuite.noise(40_000, round));
                assertThat(telemetry.trySend(agent, 2, noise)).isTrue();
                history.send(agent, 200);
                if (round == 250) {
                    agent.post("/v1/clusters/cloud/resume", "");
                }
            }
            Json lanes = agent.awaitDrained("cloud").object("topics");
            assertThat(lanes.object(history.topic).number("dropped")).isZero();
            history.check(kafka);
            // A message that is dropped while in flight is counted as dropped, but still arrives.
            assertThat(telemetry.countLost(kafka))
                    .isBetween(1L, lanes.object(telemetry.topic).number("dropped"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"running", "restarted", "restarted with little left of its reserve"})
    @OnDebian
    void whenAnotherProgramFillsTheDiskTheAgentDrainsFreesSpaceAndResumes(String state) throws IOException {
        try (LoopDisk disk = new LoopDisk(96);
                AgentProcess agent = paused(disk.storeSetting(), "sluice.table.t.topic=" + history.topic)) {
            IntStream.range(0, 200).forEach(i -> agent.send(bulk, ConnectorSuite.noise(200_000, i)));
            history.send(agent, 20_000);
            if (state.endsWith("reserve")) {
                // Leaves the reserve too small to flush the write-ahead log, which holds this message.
                agent.kill().start().send(bulk, ConnectorSuite.noise(700_000, 1));
                agent.kill();
                Harness.run("truncate", "-s", "400K", disk.root.resolve("data/reserve"));
            }
            // The agent is suspended while the disk is filled. Otherwise a flush could free space before the test has
            // seen the disk full.
            boolean alive = !state.endsWith("reserve");
            if (alive) {
                Shell.succeed(agent.folder, "kill -STOP " + agent.pid());
            }
            disk.fill();
            assertThat(disk.freeBytes()).isLessThan(MB / 4);
            if (alive) {
                Shell.succeed(agent.folder, "kill -CONT " + agent.pid());
            }
            if (state.startsWith("restarted")) {
                agent.kill().start();
            }
            eventually(() -> assertThat(agent.post("/v1/topics/" + bulk, "v").text())
                    .contains("503", "the disk that holds the store is full"));
            assertThat(agent.values(history.topic)).hasSize(20_000);

            eventually(
                    () -> assertThat(agent.post("/v1/clusters/cloud/resume", "").status())
                            .isEqualTo(200));
            agent.awaitDrained("cloud");
            eventually(() -> assertThat(history.trySend(agent, 1_000)).isTrue());
            agent.awaitDrained("cloud");
            history.check(kafka);
            assertThat(agent.status().object("store").list("damage")).isEmpty();
        }
    }

    @Test
    @OnDebian
    void aQuotaLargerThanTheDiskDoesNotFillIt() throws IOException {
        try (LoopDisk disk = new LoopDisk(64);
                AgentProcess agent = paused(disk.storeSetting())) {
            assertThat(fill(agent, 200_000).text()).contains("the disk that holds the store is full");
            assertThat(disk.freeBytes()).isGreaterThan(MB);
            assertThat(agent.log()).doesNotContain("ERROR");
        }
    }

    @Test
    void eachByteIsWrittenAboutTwiceSpaceReturnsAndAnIdleAgentWritesNothing() throws Exception {
        try (AgentProcess agent = paused()) {
            long linkDown = writtenForReadings(agent);

            agent.stop();
            long compressed = Json.parse(
                            agent.cli("store", "inspect", "--json").out().getBytes(UTF_8))
                    .object("topics")
                    .object(bulk)
                    .number("bytes");

            agent.start().post("/v1/clusters/cloud/resume", "");
            agent.awaitDrained("cloud");
            long drainedAt = System.nanoTime();
            eventually(() ->
                    assertThat(size(agent.folder.resolve("data/db").toFile())).isLessThan(MB));
            long returnMillis = (System.nanoTime() - drainedAt) / 1_000_000;

            long linkUp = writtenForReadings(agent);
            printFigure(
                    "space returned %d ms after the drain; of %d compressed bytes, %.2fx reached the disk with the link down and %.2fx with it up"
                            .formatted(
                                    returnMillis,
                                    compressed,
                                    (double) linkDown / compressed,
                                    (double) linkUp / compressed));
            assertThat(List.of(linkDown, linkUp))
                    .allSatisfy(bytes -> assertThat(bytes).isBetween(compressed, compressed * 5 / 2));

            agent.awaitDrained("cloud");
            eventually(() -> {
                long written = agent.procField("io", "write_bytes");
                Thread.sleep(rounds(7_000, 120_000));
                assertThat(agent.procField("io", "write_bytes")).isEqualTo(written);
            });
        }
    }

    private long writtenForReadings(AgentProcess agent) {
        long before = agent.procField("io", "write_bytes");
        for (int request = 0; request < rounds(200, 4_000); request++) {
            String noise = ConnectorSuite.noise(80_000, request);
            agent.send(
                    bulk + "?split=lines",
                    IntStream.range(0, 1_000)
                            .mapToObj(i -> History.value(i) + noise.substring(i * 80, i * 80 + 80))
                            .collect(Collectors.joining("\n")));
        }
        return agent.procField("io", "write_bytes") - before;
    }

    private Response fill(AgentProcess agent, int messageBytes) {
        return IntStream.range(0, 10_000)
                .mapToObj(i -> agent.post("/v1/topics/" + bulk, ConnectorSuite.noise(messageBytes, i)))
                .filter(answer -> answer.status() != 200)
                .findFirst()
                .orElseThrow();
    }

    private AgentProcess paused(String... more) {
        AgentProcess agent = AgentProcess.with(settings(more));
        agent.post("/v1/clusters/cloud/pause", "");
        return agent;
    }

    private List<String> settings(String... more) {
        return Stream.concat(kafka.cluster("cloud").stream(), Stream.of(more)).toList();
    }

    /** Returns the size of a file or folder, and tolerates files that are deleted during the walk. */
    private static long size(File file) {
        File[] inner = file.listFiles();
        return inner == null
                ? file.length()
                : Arrays.stream(inner).mapToLong(SpaceIT::size).sum();
    }
}
