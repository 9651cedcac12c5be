package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.figure;
import static dev.sluice.testing.Harness.rounds;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.client.AgentHttp;
import dev.sluice.message.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Answer;
import dev.sluice.testing.Doors;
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

class SpaceIT {
    private static final long MB = 1 << 20;

    private final Upstream kafka = KafkaBroker.shared();
    private final String bulk = kafka.newTopic(1);
    private final History history = new History(kafka.newTopic(1), 10);

    /** Large messages go to blob files. Small ones stay in .sst files, which compaction rewrites. */
    @ParameterizedTest
    @ValueSource(ints = {200_000, 4_000})
    void theQuotaBoundsTheWholeFolderAndAFullStoreDrainsEvenUnderALowerOne(int messageBytes) throws Exception {
        try (AgentProcess agent = paused("sluice.store.max-size=32M")) {
            File folder = agent.folder.resolve("data").toFile();
            AtomicLong peak = new AtomicLong();
            try (Doors watcher = new Doors(agent, Duration.ofMillis(2))) {
                watcher.repeat(unused -> peak.accumulateAndGet(size(folder), Math::max));
                history.send(agent, 1_000);
                Answer refusal = fill(agent, messageBytes);
                assertThat(refusal.status()).isEqualTo(503);
                assertThat(agent.get("/q/health/ready").status()).isEqualTo(503);
                assertThat(refusal.text()).contains("sluice.store.max-size");
                assertThat(agent.values(history.topic)).hasSize(1_000);
            }
            assertThat(peak.get()).isBetween(24 * MB, 32 * MB);

            agent.kill().configure(settings("sluice.store.max-size=4M")).start();
            assertThat(history.trySend(agent, 1)).isFalse();
            agent.post("/v1/clusters/cloud/resume", "");
            agent.drained("cloud");
            eventually(() -> assertThat(size(new File(folder, "db"))).isLessThan(MB));
            history.send(agent, 1_000);
            agent.drained("cloud");
            history.check(kafka);
        }
    }

    @Test
    void telemetryCannotStopSales() throws Exception {
        History telemetry = new History(kafka.newTopic(1), 1_000_000);
        try (AgentProcess agent =
                paused("sluice.store.max-size=4M", "sluice.topic." + telemetry.topic + ".when-full=drop-oldest")) {
            for (int round = 0; round < 300; round++) {
                String noise = "?property=noise:" + AgentHttp.escape(ConnectorSuite.noise(40_000, round));
                assertThat(telemetry.trySend(agent, 2, noise)).isTrue();
                history.send(agent, 200);
                if (round == 250) {
                    agent.post("/v1/clusters/cloud/resume", "");
                }
            }
            Json lanes = agent.drained("cloud").object("topics");
            assertThat(lanes.object(history.topic).number("dropped")).isZero();
            history.check(kafka);
            // What was in flight as it was dropped counts as dropped, and arrives all the same.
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
                // Too little to flush the write-ahead log, which holds this message.
                agent.kill().start().send(bulk, ConnectorSuite.noise(700_000, 1));
                agent.kill();
                Harness.run("truncate", "-s", "400K", disk.root.resolve("data/reserve"));
            }
            // Or else a flush could free some of the disk before it is seen to be full.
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
            agent.drained("cloud");
            eventually(() -> assertThat(history.trySend(agent, 1_000)).isTrue());
            agent.drained("cloud");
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
            agent.drained("cloud");
            long drainedAt = System.nanoTime();
            eventually(() ->
                    assertThat(size(agent.folder.resolve("data/db").toFile())).isLessThan(MB));
            long returnMillis = (System.nanoTime() - drainedAt) / 1_000_000;

            long linkUp = writtenForReadings(agent);
            figure(
                    "space returned %d ms after the drain; of %d compressed bytes, %.2fx reached the disk with the link down and %.2fx with it up"
                            .formatted(
                                    returnMillis,
                                    compressed,
                                    (double) linkDown / compressed,
                                    (double) linkUp / compressed));
            assertThat(List.of(linkDown, linkUp))
                    .allSatisfy(bytes -> assertThat(bytes).isBetween(compressed, compressed * 5 / 2));

            agent.drained("cloud");
            eventually(() -> {
                long written = agent.process("io", "write_bytes");
                Thread.sleep(rounds(7_000, 120_000));
                assertThat(agent.process("io", "write_bytes")).isEqualTo(written);
            });
        }
    }

    private long writtenForReadings(AgentProcess agent) {
        long before = agent.process("io", "write_bytes");
        for (int request = 0; request < rounds(200, 4_000); request++) {
            String noise = ConnectorSuite.noise(80_000, request);
            agent.send(
                    bulk + "?split=lines",
                    IntStream.range(0, 1_000)
                            .mapToObj(i -> History.value(i) + noise.substring(i * 80, i * 80 + 80))
                            .collect(Collectors.joining("\n")));
        }
        return agent.process("io", "write_bytes") - before;
    }

    private Answer fill(AgentProcess agent, int messageBytes) {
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

    /** Files come and go meanwhile. */
    private static long size(File file) {
        File[] inner = file.listFiles();
        return inner == null
                ? file.length()
                : Arrays.stream(inner).mapToLong(SpaceIT::size).sum();
    }
}
