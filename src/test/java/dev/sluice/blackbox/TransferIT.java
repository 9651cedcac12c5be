package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.ConsumedMessage;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.FaultInjector;
import dev.sluice.testing.Harness;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.LoopDisk;
import dev.sluice.testing.ManualPage;
import dev.sluice.testing.PulsarBroker;
import dev.sluice.testing.Shell;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the recipes of docs/backup.md under load, with brokers that would drop a message that seems to be a duplicate.
 */
@Expensive
class TransferIT {
    private static final List<String> RECIPES = new ManualPage(Path.of("docs/backup.md")).blocks("sh");
    private static final Duration LOAD_PAUSE = Duration.ofMillis(10);
    private static final int DELIVERED = 2_000;
    private static final int PENDING = 12_000;

    static Stream<Upstream> brokers() {
        return Stream.of(KafkaBroker.shared(), PulsarBroker.shared());
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("brokers")
    void aBacklogMovesFromAReadOnlyDiskToAnotherAgentExactlyOnce(Upstream upstream) throws Exception {
        History moved = new History(upstream.newTopic(3), 10);
        History delayed = new History(upstream.newTopic(1), 0);
        History own = new History(upstream.newTopic(2), 10);
        try (LoopDisk disk = new LoopDisk(64);
                AgentProcess old = new AgentProcess()
                        .configure(
                                "old",
                                settings(
                                        upstream, disk.storeSetting(), "sluice.topic." + moved.topic + ".retention=1h"))
                        .start();
                AgentProcess agent = AgentProcess.with(settings(upstream))) {
            moved.send(old, DELIVERED);
            old.awaitDrained("cloud");
            old.pause("cloud");
            moved.send(old, PENDING);
            assertThat(delayed.trySend(old, 3, "?deliverAfter=4s")).isTrue();
            List<String> ids = old.stored(moved.topic).stream()
                    .map(message -> message.text("id"))
                    .toList();
            old.kill();
            disk.makeReadOnly();
            String path = disk.root.resolve("data").toString();
            assertThat(agent.cli("store", "inspect", "--path", path).out()).contains("cloud " + PENDING);
            assertThat(agent.cli("store", "verify", "--path", path).exit()).isZero();

            try (BackgroundSenders load = new BackgroundSenders(agent, LOAD_PAUSE)) {
                load.http(own, "");
                crashInTheMiddleOfAnImport(
                        agent, agent.cli("store", "export", "--path", path).out(), moved.topic);
                assertThat(run(agent, recipe("store import").replace("/mnt/old/data", path)))
                        .contains("imported", "already here");
                assertThat(run(agent, recipe("/v1/store/import")))
                        .contains("\"imported\":0", "\"duplicates\":" + (DELIVERED + PENDING + 3));
            }

            eventually(
                    () -> assertThat(agent.cluster("cloud").number("delayed")).isZero());
            assertThat(agent.awaitDrained("cloud")
                            .object("topics")
                            .object(moved.topic)
                            .number("accepted"))
                    .isEqualTo(PENDING);
            assertThat(List.of(moved, delayed, own))
                    .allSatisfy(history ->
                            assertThat(history.check(upstream)).as("duplicates").isZero());
            List<ConsumedMessage> arrived = upstream.read(moved.topic);
            assertThat(new HashSet<>(ids))
                    .isEqualTo(arrived.stream().map(ConsumedMessage::id).collect(Collectors.toSet()));
            assertThat(Stream.concat(arrived.stream(), upstream.read(delayed.topic).stream())
                            .map(message -> message.properties().get("sluice-source"))
                            .distinct())
                    .containsExactly("old");
        }
    }

    private static void crashInTheMiddleOfAnImport(AgentProcess agent, String export, String topic) throws IOException {
        Process cli = agent.command("store", "import").start();
        try {
            cli.getOutputStream().write(export.substring(0, export.length() / 2).getBytes(UTF_8));
            cli.getOutputStream().flush();
            eventually(() -> assertThat(agent.get("/v1/topics/" + topic).json().number("nextPosition"))
                    .isGreaterThan(DELIVERED));
        } finally {
            cli.destroyForcibly();
        }
        agent.kill().start();
    }

    @ParameterizedTest(autoCloseArguments = false)
    @MethodSource("brokers")
    void aBackupUnderLoadIsRestoredWithoutCostingANewMessage(Upstream upstream) throws Exception {
        History backlog = new History(upstream.newTopic(3), 10);
        History live = new History(upstream.newTopic(2), 10);
        Path usb = Harness.folder("usb");
        try (AgentProcess agent = AgentProcess.with(settings(upstream))) {
            backlog.send(agent, 100);
            agent.awaitDrained("cloud");
            agent.pause("cloud");
            backlog.send(agent, PENDING);
            int acknowledgedBefore;
            try (BackgroundSenders load = new BackgroundSenders(agent, LOAD_PAUSE)) {
                load.http(live, "");
                eventually(() -> assertThat(live.lastAcknowledged()).isPositive());
                acknowledgedBefore = live.lastAcknowledged();
                assertThat(run(agent, recipe("store verify").replace("/mnt/usb", usb.toString())))
                        .contains("Backed up", "The store is sound");
                run(agent, recipe("/v1/store/backup"));
                agent.resume("cloud");
                backlog.send(agent, 1_000);
            }
            try (ZipFile archive =
                    new ZipFile(agent.folder.resolve("shop-12.zip").toFile())) {
                assertThat(archive.stream().map(ZipEntry::getName)).contains("FORMAT", "db/CURRENT");
            }
            agent.awaitDrained("cloud");

            run(
                    agent.stop(),
                    recipe("chown")
                            .replace("/mnt/usb", usb.toString())
                            .replace("/var/lib/sluice", agent.folder.toString()));

            assertThat(agent.start().values(live.topic)).contains(History.value(acknowledgedBefore));
            assertThat(agent.cluster("cloud")
                            .object("topics")
                            .object(backlog.topic)
                            .number("pending"))
                    .isEqualTo(PENDING);
            List.of(backlog, live).forEach(history -> history.send(agent, 2_000));
            agent.resume("cloud");
            agent.awaitDrained("cloud");
            List.of(backlog, live).forEach(history -> history.check(upstream));
        }
    }

    @Test
    void aCrashDuringABackupLeavesNothingThatIsTakenForAStore() throws Exception {
        try (AgentProcess agent = new AgentProcess()) {
            FaultInjector faults = new FaultInjector(agent);
            agent.start();
            IntStream.range(0, 20).forEach(i -> agent.send("t", ConnectorSuite.noise(500_000, i)));
            faults.killBefore(3, "unlink * */backup-in-progress/db/*");

            assertThat(agent.cli("store", "backup", "copy"))
                    .matches(run -> run.exit() == 1 && run.err().contains("was not finished"));
            agent.awaitExit();
            assertThat(agent.cli("store", "verify", "--path", "copy").err()).contains("a backup that was not finished");
            assertThat(agent.start().folder.resolve("data/backup-in-progress")).doesNotExist();
            assertThat(agent.cli("store", "backup", "copy").exit()).isZero();
            agent.kill();
            assertThat(agent.cli("store", "backup", "of-the-stopped-agent").exit())
                    .isZero();
            for (String copy : List.of("copy", "of-the-stopped-agent")) {
                assertThat(agent.cli("store", "inspect", "--path", copy).out()).containsPattern("t +20 ");
            }
        }
    }

    @Test
    void anExportIsImportedHoweverItWasSavedAndAsFarAsItGoes() throws Exception {
        try (AgentProcess agent = new AgentProcess("sluice.table.latest.topic=t").start()) {
            agent.send("t?split=lines&key=k", "a\nb\nc\nd");
            String export = agent.stop().cli("store", "export").out();
            String rows = agent.cli("store", "export", "--table", "latest").out();
            agent.wipe();
            agent.start();

            assertThat(importText(agent, ""))
                    .matches(run -> run.exit() == 1 && run.err().contains("the input is empty"));
            assertThat(importText(agent, "{\"a\": 1}").err())
                    .contains("line 1: a: unknown field; expected a line that sluice store export");
            assertThat(importText(agent, export.substring(0, export.indexOf("\"b\""))))
                    .matches(run -> run.exit() == 1
                            && run.err().contains("line 2: not JSON")
                            && run.err().contains("1 message imported"));
            assertThat(importText(
                            agent, String.join("\n", export.lines().limit(3).toList())))
                    .matches(run -> run.exit() == 1 && run.err().contains("the export is cut short"));
            assertThat(importText(agent, "\uFEFF" + export.replace("\n", "\r\n\r\n"))
                            .out())
                    .isEqualTo("1 message imported (1 pending), 3 already here\n");
            assertThat(agent.values("t")).containsExactly("a", "b", "c", "d");

            assertThat(agent.cliWithInput(rows.getBytes(UTF_8), "send", "rows", "--objects")
                            .exit())
                    .isZero();
            assertThat(agent.values("rows")).containsExactly("d");
        }
    }

    @Test
    void whatIsReadCanBeSentToABrokerUnderLoad() throws Exception {
        KafkaBroker kafka = KafkaBroker.shared();
        History archive = new History(kafka.newTopic(2), 10);
        History live = new History(kafka.newTopic(1), 10);
        String readings = kafka.newTopic(1);
        String snapshots = kafka.newTopic(1);
        String recipe = new ManualPage(Path.of("docs/messages.md"))
                .blocks("sh").stream()
                        .filter(block -> block.contains("--objects"))
                        .findFirst()
                        .orElseThrow();
        try (AgentProcess agent = AgentProcess.with(settings(kafka, "sluice.table.latest.topic=" + readings))) {
            agent.pause("cloud");
            archive.send(3_000, (key, value) -> CompletableFuture.completedFuture(true));
            agent.send(
                    readings + "/messages?producer=p&sequenceId=0",
                    IntStream.range(0, 3_000)
                            .mapToObj(i -> new Json()
                                    .put("key", archive.key(i))
                                    .put("value", History.value(i))
                                    .toString())
                            .collect(Collectors.joining("\n")));
            try (BackgroundSenders load = new BackgroundSenders(agent, LOAD_PAUSE)) {
                load.http(live, "");
                run(
                        agent,
                        recipe.replace("readings", readings)
                                .replace("archive", archive.topic)
                                .replace("snapshots", snapshots));
                agent.resume("cloud");
            }
            agent.awaitDrained("cloud");
            assertThat(List.of(archive.check(kafka), live.check(kafka))).containsOnly(0);
            assertThat(kafka.values(snapshots)).hasSize(10).contains(History.value(2_999));
        }
    }

    private static AgentProcess.CommandResult importText(AgentProcess agent, String text) {
        return agent.cliWithInput(text.getBytes(UTF_8), "store", "import");
    }

    private static List<String> settings(Upstream upstream, String... more) {
        List<String> cluster = upstream.type().equals("kafka")
                ? upstream.cluster("cloud", "delivery=exactly-once")
                : upstream.cluster("cloud");
        return Stream.concat(cluster.stream(), Stream.of(more)).toList();
    }

    private static String recipe(String containing) {
        return RECIPES.stream()
                .filter(block -> block.contains(containing))
                .findFirst()
                .orElseThrow();
    }

    private static String run(AgentProcess agent, String commands) {
        return Shell.succeed(agent.folder, Shell.functionsFor(agent) + commands.replace(":7470", ":" + agent.port));
    }
}
