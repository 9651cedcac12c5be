package dev.sluice.cli;

import dev.sluice.bench.BenchPlan;
import dev.sluice.bench.BenchResult;
import dev.sluice.bench.BrokerTarget;
import dev.sluice.bench.DrainBench;
import dev.sluice.bench.IntakeBench;
import dev.sluice.bench.Samples;
import dev.sluice.bench.ScratchAgent;
import dev.sluice.bench.SimulatedLink;
import dev.sluice.bench.TableBench;
import dev.sluice.cli.terminal.Terminal;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import dev.sluice.upstream.Connectors;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "bench",
        description = "Measure this device, with scratch agents. A running agent's data and clusters are not touched.",
        footer = {
            "%nExamples:",
            "  sluice bench --dir /var/lib",
            "  sluice bench lines single --input day.jsonl --senders 8",
            "  sluice bench --kafka 127.0.0.1:9092"
        })
final class BenchCommand implements Callable<Integer> {
    private static final List<String> SCENARIOS = Stream.concat(
                    IntakeBench.SCENARIOS.stream(), Stream.of(TableBench.SCENARIO))
            .toList();

    @Parameters(
            paramLabel = "SCENARIO",
            description =
                    "lines, objects, library, send, single, keyed, table, delayed, lateness, due-at-once, table-reads."
                            + " By default all, unless a broker is named. With a broker, table-reads is of a mirror.")
    List<String> scenarios = new ArrayList<>();

    @Option(names = "--dir", paramLabel = "FOLDER", description = "Where to put the scratch stores. By default here.")
    Path parent = Path.of("");

    @Option(
            names = {"-n", "--messages"},
            paramLabel = "N",
            description = "For each scenario (1000000).")
    int messages = 1_000_000;

    @Option(names = "--size", paramLabel = "BYTES", description = "Of each made-up reading (200).")
    int size = 200;

    @Option(names = "--input", paramLabel = "FILE", description = "Send this file's lines instead.")
    @Nullable
    Path input;

    @Option(names = "--batch", paramLabel = "N", description = "Messages in each request of lines or objects (1000).")
    int batch = 1_000;

    @Option(
            names = "--senders",
            paramLabel = "N",
            description = "Senders at once, each with one request in flight (1).")
    int senders = 1;

    @Option(
            names = "--kafka",
            paramLabel = "HOST:PORT",
            description = "Drain to new sluice-bench-* topics there, which stay.")
    @Nullable
    String kafka;

    @Option(names = "--pulsar", paramLabel = "URL", description = "The same for Pulsar.")
    @Nullable
    String pulsar;

    @Option(
            names = "--set",
            paramLabel = "KEY=VALUE",
            description = "A setting of that cluster, such as compression=lz4.")
    List<String> clusterSettings = new ArrayList<>();

    @Option(
            names = "--link-port",
            paramLabel = "PORT",
            description = "Drain over a slow link on this port, which the broker must advertise.")
    int linkPort;

    @Option(names = "--link-mbit", paramLabel = "MBIT", description = "That link's speed (20).")
    double linkMbit = 20;

    @Option(names = "--link-rtt", paramLabel = "MS", description = "That link's round trip (300).")
    int linkRoundTrip = 300;

    @Option(names = "--json", description = "Print JSON, one object a scenario.")
    boolean json;

    private final Terminal out = new Terminal();
    private final List<BenchResult> results = new ArrayList<>();

    @Override
    public Integer call() throws Exception {
        checkUsage();
        // Until Quarkus starts, log records are queued in memory with their arguments, and this command never starts
        // Quarkus.
        Logger.getLogger("").setLevel(Level.OFF);
        List<byte[]> samples = input == null ? Samples.readings(size) : Samples.linesOf(input);
        BenchPlan plan = new BenchPlan(
                Files.createTempDirectory(parent.toAbsolutePath(), "sluice-bench-"), samples, messages, batch, senders);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(plan.folder())));

        List<BrokerTarget> brokers = new ArrayList<>();
        if (kafka != null) {
            brokers.add(new BrokerTarget("kafka", kafka, clusterSettings));
        }
        if (pulsar != null) {
            brokers.add(new BrokerTarget("pulsar", pulsar, clusterSettings));
        }
        for (String scenario : scenarios.isEmpty() && brokers.isEmpty() ? SCENARIOS : scenarios) {
            if (!scenario.equals(TableBench.SCENARIO)) {
                measure(scenario, () -> new IntakeBench(plan).run(scenario));
            } else if (brokers.isEmpty()) {
                measureAll(scenario, new TableBench(plan)::local);
            }
        }
        for (BrokerTarget broker : brokers) {
            if (scenarios.contains(TableBench.SCENARIO)) {
                measureAll("a mirror", () -> new TableBench(plan).mirror(broker));
            } else {
                drain(plan, broker);
            }
        }
        if (!json) {
            out.table(BenchResult.toTable(results));
        }
        out.flush();
        return ClientCommand.EXIT_OK;
    }

    private void checkUsage() {
        for (String scenario : scenarios) {
            if (scenario.contains("-bare")) {
                throw new InvalidMessageException(
                        null,
                        Text.quote(scenario)
                                + " is not a scenario: deploy/compare, in Sluice's source, measures the stock producers");
            }
            if (!SCENARIOS.contains(scenario)) {
                throw new InvalidMessageException(
                        null, Text.quote(scenario) + " is not one of " + String.join(", ", SCENARIOS));
            }
        }
        if (senders < 1 || messages < senders || size < 1 || batch < 1) {
            throw new InvalidMessageException(null, "the numbers must be at least 1, with a message for each sender");
        }
    }

    private void drain(BenchPlan plan, BrokerTarget target) throws Exception {
        String type = target.type();
        String servers = target.servers();
        if (linkPort != 0) {
            URI broker = URI.create(servers.contains("://") ? servers : "//" + servers);
            InetSocketAddress far = new InetSocketAddress(broker.getHost(), broker.getPort());
            String near = (broker.getScheme() == null ? "" : broker.getScheme() + "://") + "127.0.0.1:" + linkPort;
            try (SimulatedLink link = new SimulatedLink(linkPort, far, Math.round(linkMbit * 1e6 / 8), linkRoundTrip)) {
                DrainBench bench = new DrainBench(plan, new BrokerTarget(type, near, clusterSettings));
                measure(type + "-slow-link", () -> bench.drain(type + "-slow-link"));
                measure(type + "-alarm", bench::alarms);
                measure(type + "-recovery", () -> bench.recovery(link));
            }
            return;
        }
        DrainBench bench = new DrainBench(plan, target);
        Terminal.progress("warming the broker up");
        bench.drain("warm-up");
        measure(type, () -> bench.drain(type));
        measure(type + "-alarm", bench::alarms);
        if (Connectors.forType(type).supportsExactlyOnce()) {
            measure(type + "-exactly-once", () -> bench.drain(type + "-exactly-once", "delivery=exactly-once"));
        }
    }

    private void measure(String scenario, Callable<BenchResult> run) throws Exception {
        measureAll(scenario, () -> List.of(run.call()));
    }

    private void measureAll(String scenario, Callable<List<BenchResult>> run) throws Exception {
        Terminal.progress("measuring " + scenario);
        List<BenchResult> more = run.call();
        Terminal.progress("");
        results.addAll(more);
        if (json) {
            more.forEach(result -> out.json(result.toJson()));
            out.flush();
        }
    }

    private static void cleanUp(Path folder) {
        ProcessHandle.current().children().forEach(child -> {
            child.destroyForcibly();
            child.onExit().join();
        });
        try {
            ScratchAgent.delete(folder);
        } catch (IOException e) {
            Terminal.error("cannot remove " + folder + ": " + e.getMessage());
        }
    }
}
