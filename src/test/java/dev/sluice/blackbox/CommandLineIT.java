package dev.sluice.blackbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.CommandResult;
import dev.sluice.testing.Shell;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandLineIT {
    private static AgentProcess agent;

    @BeforeAll
    static void start() {
        agent = new AgentProcess("sluice.table.latest.topic=keyed").start();
    }

    @AfterAll
    static void stop() throws IOException {
        agent.close();
    }

    @Test
    void sendTakesArgumentsFilesAndAPipe() throws IOException {
        Files.writeString(agent.folder.resolve("saved.txt"), "\uFEFFc\r\n\r\nd");
        assertThat(agent.cli("send", "sources", "@a", "b ключ"))
                .isEqualTo(new CommandResult(0, "", "2 messages stored\n"));
        agent.cliWithInput("e\n".getBytes(UTF_8), "send", "sources", "-f", "saved.txt", "-f", "-");
        agent.cli("send", "sources", "--whole", "-f", "saved.txt");
        agent.cliWithInput("[{\"value\":{\"f\": 1}}]".getBytes(UTF_8), "send", "sources", "--objects");
        assertThat(agent.cli("consume", "sources", "--from-beginning").out())
                .isEqualTo("@a\nb ключ\nc\nd\ne\n\uFEFFc\r\n\r\nd\n{\"f\": 1}\n");
        assertThat(agent.cli("consume", "sources", "--from=2", "-n1", "--json").out())
                .startsWith("{\"position\":2,")
                .hasLineCount(1);
    }

    @Test
    void keysComeFromASeparatorOrAFieldAndEndUpInTheTable() {
        agent.cliWithInput(
                "a=1=1\nb=2\nNULL=3\nb=NULL\n".getBytes(UTF_8),
                "send",
                "keyed",
                "--key-separator",
                "=",
                "--null-marker=NULL");
        agent.cli("send", "keyed", "--key-field=/at/id", "{\"id\":0,\"at\":{\"id\":42}}");
        assertThat(agent.cli("consume", "keyed", "--from-beginning", "--keys").out())
                .startsWith("a\t1=1\nb\t2\nnull\t3\nb\tnull\n42\t{");
        assertThat(agent.cli("table", "scan", "latest").out()).isEqualTo("42\t{\"id\":0,\"at\":{\"id\":42}}\na\t1=1\n");
        assertThat(agent.cli("table", "get", "latest", "b"))
                .isEqualTo(new CommandResult(1, "", "sluice: table latest has no key 'b'\n"));
    }

    @Test
    void anExportedArrayIsSentElementByElement() throws IOException {
        Files.writeString(
                agent.folder.resolve("export.json"), "[\n  {\n    \"id\": 1\n  },\n  {\n    \"id\": 2\n  }\n]\n");
        assertThat(agent.cli("send", "export", "-f", "export.json").err()).contains("add --array", "0 messages stored");
        agent.cli("send", "export", "-f", "export.json", "--array", "--key-field=id");
        assertThat(agent.cli("consume", "export", "--from-beginning", "--keys").out())
                .isEqualTo("1\t{\"id\":1}\n2\t{\"id\":2}\n");

        byte[] piped = "[\n  1\n]\n".getBytes(UTF_8);
        assertThat(agent.cliWithInput(piped, "send", "piped-array").err()).contains("add --array", "0 messages stored");
        agent.cliWithInput(piped, "send", "piped-array", "--lines");
        assertThat(agent.cli("consume", "piped-array", "--from-beginning").out())
                .isEqualTo("[\n  1\n]\n");
    }

    /** The native binary has only the charsets that its build has put into it. */
    @ParameterizedTest
    @CsvSource({"windows-1252,Käse €", "Shift_JIS,お茶"})
    void aSpreadsheetResumesInTheEncodingThatItsErrorAsksFor(String encoding, String name) throws IOException {
        String topic = "stock-" + encoding;
        Files.writeString(
                agent.folder.resolve(topic),
                "code;name;price\r\n01;tea;1,50\r\n02;" + name + ";2\r\n",
                Charset.forName(encoding));
        String send = "send %1$s -f %1$s --csv --separator=; --key-field=code --numbers=price --decimal-comma"
                .formatted(topic);

        assertThat(agent.cli(send.split(" ")).err()).contains("line 3 of " + topic, "--encoding", "--skip 1");
        agent.cli((send + " --skip=1 --encoding=" + encoding).split(" "));

        assertThat(agent.cli("consume", topic, "--from-beginning", "--keys").out())
                .isEqualTo("""
                01\t{"code":"01","name":"tea","price":1.50}
                02\t{"code":"02","name":"%s","price":2}
                """.formatted(name));
    }

    @Test
    void aFailedSendSaysWhatIsStoredAndWhereToResume() throws IOException {
        List<String> lines = IntStream.range(0, 30_000)
                .mapToObj(i -> "{\"value\":" + i + "}")
                .collect(Collectors.toList());
        Path file = agent.folder.resolve("objects.jsonl");
        lines.set(20_000, "{\"value\":20000,\"clusters\":[\"nowhere\"]}");
        lines.set(25_000, "{\"value\":25000");
        Files.write(file, lines);
        CommandResult refused = agent.cli("send", "resume", "--objects", "-f", "objects.jsonl");
        assertThat(refused.exit()).isEqualTo(1);
        assertThat(refused.err())
                .contains(
                        "line 20001 of objects.jsonl: clusters: no cluster is named",
                        "20,000 messages stored",
                        "--skip 20000");

        lines.set(20_000, "{\"value\":20000}");
        Files.write(file, lines);
        assertThat(agent.cli("send", "resume", "--objects", "-f", "objects.jsonl", "--skip=20000")
                        .err())
                .contains("not JSON", "5,000 messages stored; to resume from line 25001 of", "--skip 25000");

        lines.set(25_000, "{\"value\":25000}");
        Files.write(file, lines);
        assertThat(agent.cli("send", "resume", "--objects", "-f", "objects.jsonl", "--skip=25000")
                        .exit())
                .isZero();
        assertThat(agent.values("resume"))
                .isEqualTo(
                        IntStream.range(0, 30_000).mapToObj(Integer::toString).toList());
    }

    @Test
    void sendAndConsumeFollowPassEachLineOnWithoutBuffering() throws Exception {
        Process follower = agent.command("consume", "live", "--from-beginning", "--follow", "--limit=2")
                .start();
        Process sender = agent.command("send", "live").start();
        try (BufferedReader printed = follower.inputReader(UTF_8)) {
            for (String line : List.of("1", "two")) {
                sender.getOutputStream().write((line + "\n").getBytes(UTF_8));
                sender.getOutputStream().flush();
                assertThat(printed.readLine()).isEqualTo(line);
            }
        }
        assertThat(follower.waitFor()).isZero();
        sender.toHandle().destroy();
        assertThat(new String(sender.getErrorStream().readAllBytes(), UTF_8))
                .contains("2 messages stored; to resume from line 3 of standard input");
        assertThat(sender.waitFor()).isNotZero();
    }

    @Test
    void sendContinuesWhenItsStandardOutputIsClosed() throws Exception {
        Files.writeString(agent.folder.resolve("many.txt"), "line\n".repeat(50_000));
        Process send =
                agent.command("send", "unread", "--json", "-f", "many.txt").start();
        send.getInputStream().close();
        assertThat(send.waitFor()).isZero();
        assertThat(agent.get("/v1/topics/unread").json().number("stored")).isEqualTo(50_000);
    }

    @Test
    void delayedMessagesAreListedAndCancelled() {
        String id = agent.cli("send", "later", "v", "--deliver-after=1h").out().strip();
        assertThat(agent.cli("delayed", "list", "--topic=later").out())
                .startsWith(id + "\t")
                .endsWith("\tlater\tnull\tv\n");
        assertThat(agent.cli("delayed", "cancel", id).exit()).isZero();
        assertThat(agent.cli("delayed", "cancel", id).exit()).isEqualTo(1);
    }

    @Test
    void mistakesGetOnePlainLineAndTheirExitCode() throws IOException {
        assertThat(agent.cli("sned").exit()).isEqualTo(2);
        assertThat(agent.cli("send", "t", "v", "--deliver-after=10"))
                .extracting(CommandResult::exit, CommandResult::out)
                .containsExactly(2, "");
        assertThat(agent.cli("run").err()).isEqualTo("sluice: another agent is using the store in data\n");
        try (AgentProcess rival = new AgentProcess()) {
            Files.write(
                    rival.folder.resolve("same-port.properties"),
                    List.of("quarkus.http.port=" + agent.port, "sluice.kafka.enabled=false"));
            assertThat(rival.cli("run", "--config=same-port.properties"))
                    .matches(run -> run.exit() == 1 && run.err().contains(agent.port + " seems to be in use"));
        }
        try (AgentProcess absent = new AgentProcess("sluice.store.maxsize=1G")) {
            assertThat(absent.cli("run"))
                    .isEqualTo(new CommandResult(
                            1,
                            "",
                            "sluice: sluice.store.maxsize: unknown key; the nearest is sluice.store.max-size\n"));
            assertThat(absent.cli("status").err()).hasLineCount(1).contains("no agent answers at " + absent.url());
            assertThat(absent.cli("--url", agent.url(), "status", "--json").out())
                    .startsWith("{\"name\":\"edge\"");
            assertThat(absent.folder.resolve("data")).doesNotExist();
        }
    }

    @Test
    void printsTheVersionOfTheBuild() {
        assertThat(agent.cli("--version").out()).isEqualTo("sluice " + System.getProperty("sluice.version") + "\n");
    }

    @Test
    void bashCompletesCommandsAndOptions() throws IOException {
        Files.writeString(
                agent.folder.resolve("completion"), agent.cli("completion").out());
        assertThat(Shell.succeed(agent.folder, """
                set +e
                source ./completion
                complete_line() {
                  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
                  _complete_sluice
                  echo "${COMPREPLY[*]}"
                }
                complete_line sluice dead
                complete_line sluice check --off
                """)).isEqualTo("dead-letters\n--offline\n");
    }

    @Test
    void statusWatchContinuesAcrossAnAgentRestart() throws Exception {
        try (AgentProcess own = new AgentProcess().start()) {
            Process watch = own.command("status", "--watch", "--json").start();
            try (BufferedReader printed = watch.inputReader(UTF_8)) {
                assertThat(printed.readLine()).contains("\"unbound\":0");
                own.kill();
                assertThat(watch.errorReader(UTF_8).readLine()).contains("no agent answers at " + own.url());
                own.start().send("t", "v");
                assertThat(printed.lines().limit(100).anyMatch(line -> line.contains("\"unbound\":1")))
                        .isTrue();
            }
            assertThat(watch.waitFor()).isZero();
        }
    }

    @Test
    @EnabledIfSystemProperty(named = "machine", matches = "debian")
    void onlyATerminalGetsColourAndControlCharactersInMessagesAreEscaped() {
        agent.send("steering", "\033[2Jgone");
        assertThat(agent.cli("status").out()).contains("Waiting for a cluster").doesNotContain("\033");
        assertThat(onTerminal("", "status")).contains("\033[31mWaiting for a cluster");
        assertThat(onTerminal("NO_COLOR=1", "status")).doesNotContain("\033");
        assertThat(onTerminal("", "consume", "steering", "--from-beginning")).isEqualTo("\\u001b[2Jgone\r\n");
    }

    private static String onTerminal(String variables, String... arguments) {
        String command = Shell.quote(agent.command(arguments).command());
        return Shell.succeed(
                agent.folder,
                "TERM=xterm " + variables + " script -qec " + Shell.quote(List.of(command)) + " /dev/null");
    }

    @Test
    void runReadsAnotherConfigFileAndExplainsWhyTheStoreCannotOpen() throws IOException {
        try (AgentProcess own = new AgentProcess().start()) {
            own.send("t", "v");
            own.stop();
            Files.move(own.folder.resolve("application.properties"), own.folder.resolve("other.properties"));
            Files.writeString(own.folder.resolve("data/FORMAT"), "999\n");
            CommandResult run = own.cli("run", "--config", "other.properties");
            assertThat(run.exit()).isEqualTo(1);
            assertThat(run.err()).hasLineCount(1).contains("999", "newer");
        }
    }

    @Test
    void benchUsesAScratchStoreAndLeavesNothing() throws IOException {
        Path scratch = Files.createDirectory(agent.folder.resolve("scratch"));
        CommandResult bench = agent.cli("bench", "lines", "send", "-n2000", "--dir=scratch", "--json");
        assertThat(bench.out().lines())
                .as(bench.err())
                .hasSize(2)
                .first()
                .asString()
                .contains(
                        "\"messages\":2000",
                        "perSecond",
                        "p99Millis",
                        "cpuSecondsPerMillion",
                        "\"syncs\":2",
                        "diskBytesPerMessage",
                        "peakMiB");
        assertThat(agent.status().object("topics").names()).doesNotContain("bench");
        try (Stream<Path> left = Files.list(scratch)) {
            assertThat(left).isEmpty();
        }
    }
}
