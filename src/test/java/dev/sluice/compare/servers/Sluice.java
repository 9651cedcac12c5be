package dev.sluice.compare.servers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Batches;
import dev.sluice.compare.load.Http;
import dev.sluice.compare.load.Load;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ServerProcess;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Shell;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The agent under test, with its default settings except for a quota that fits any run. */
public final class Sluice extends ServerProcess {
    public static final String TABLE = "latest";
    private static final Path SLOW_SYNC = Path.of("target/compare/slow-sync.so").toAbsolutePath();

    public final AgentProcess agent;

    /** If {@code syncMillis} is above 0, each sync takes at least that long. */
    public Sluice(Workload workload, String upstream, int syncMillis, String... more) throws IOException {
        this(new AgentProcess(settings(workload, List.of("servers=" + upstream), more)), syncMillis);
    }

    /** Each of the workload's clusters gets the same settings, such as {@code servers=host:9092}. */
    public Sluice(Workload workload, List<String> clusterSettings) throws IOException {
        this(new AgentProcess(settings(workload, clusterSettings)), 0);
    }

    public Sluice(Workload workload, String upstream) throws IOException {
        this(workload, upstream, 0);
    }

    private Sluice(AgentProcess agent, int syncMillis) throws IOException {
        super(agent.folder, agent.port);
        this.agent = agent;
        ProcessBuilder command = agent.command("run");
        if (syncMillis > 0) {
            installed("/usr/bin/gcc", "gcc");
            Shell.succeed(
                    Path.of("."),
                    "mkdir -p target/compare; "
                            + Shell.quote(List.of(
                                    "gcc",
                                    "-O2",
                                    "-shared",
                                    "-fPIC",
                                    "-DSYNC_MILLIS=" + syncMillis,
                                    "-o",
                                    SLOW_SYNC.toString(),
                                    "src/test/resources/slow-sync.c")));
            command.environment().put("LD_PRELOAD", SLOW_SYNC.toString());
        }
        launch(command);
        agent.status();
    }

    private static String[] settings(Workload workload, List<String> clusterSettings, String... more) {
        List<String> lines = new ArrayList<>(List.of(more));
        lines.add("sluice.store.max-size=1T");
        for (int i = 0; i < workload.clusters; i++) {
            String prefix = "sluice.cluster.c" + i + ".";
            clusterSettings.forEach(setting -> lines.add(prefix + setting));
            lines.add(prefix + "topic-template={topic}-c" + i);
        }
        if (workload.table) {
            lines.add("sluice.table." + TABLE + ".topic=" + workload.topic(0));
        }
        return lines.toArray(String[]::new);
    }

    public String listener() {
        return "127.0.0.1:" + agent.kafkaPort;
    }

    /** One message a request, and one request in flight on each connection. */
    public Load singles(Workload workload, int connections) throws IOException {
        return Http.load(
                port,
                connections,
                new Batches(
                        workload,
                        1,
                        workload::value,
                        (index, value) -> Http.request("POST", "/v1/topics/" + workload.topic(index), value)));
    }

    /** Sends the workload by the cheapest intake method that supports it. */
    public void fill(Workload workload) throws Exception {
        (workload.isPlain() ? IntakeMethod.LINES : IntakeMethod.OBJECTS)
                .prepare(this, workload)
                .runAndClose();
    }

    /** Leaves the agent connected, with nothing pending. */
    public void deliverOne(Workload workload) {
        agent.send(workload.topic(0), "the first");
        agent.post("/v1/flush", "");
        assertThat(agent.awaitDrained("c0").number("delivered")).isOne();
    }

    /** Fails unless the store holds exactly this number of messages, including delayed ones. */
    public void expectWaiting(long messages) {
        Json status = agent.status();
        Json topics = status.object("topics");
        long stored = topics.names().stream()
                .mapToLong(name -> topics.object(name).number("stored"))
                .sum();
        assertThat(stored + status.number("delayed"))
                .as("messages in the store")
                .isEqualTo(messages);
    }
}
