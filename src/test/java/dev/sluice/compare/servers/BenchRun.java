package dev.sluice.compare.servers;

import static dev.sluice.compare.measure.Metric.CPU;
import static dev.sluice.compare.measure.Metric.RATE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.ScratchAgent;
import dev.sluice.compare.load.Batches;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A run of {@code sluice bench} against a broker, which measures the stock producer in the same binary as the
 * connector.
 */
public final class BenchRun implements AutoCloseable {
    private final AgentProcess program = new AgentProcess();
    private final Path errors = program.folder.resolve("log");
    private final Process bench;
    private final BufferedReader results;

    /** {@code broker} is the command-line option that names the broker. */
    public BenchRun(String broker, Workload workload) throws IOException {
        Path input =
                Files.write(program.folder.resolve("input"), Batches.join(0, workload.values.size(), workload::line));
        bench = program.command("bench", "--json", broker, "--input=" + input, "--messages=" + workload.messages)
                .redirectError(errors.toFile())
                .start();
        results = bench.inputReader(UTF_8);
    }

    /** Waits for the run's next result, which must be of this scenario. */
    public Measurements next(String scenario) throws IOException {
        String line = results.readLine();
        assertThat(line).as(Files.readString(errors)).isNotNull();
        Json result = Json.parse(line.getBytes(UTF_8));
        assertThat(result.text("scenario")).isEqualTo(scenario);
        return new Measurements()
                .with(RATE, result.decimal("perSecond"))
                .with(CPU, result.decimal("cpuSecondsPerMillion"));
    }

    @Override
    public void close() throws IOException {
        List<ProcessHandle> agents = bench.descendants().toList();
        bench.destroy();
        bench.onExit().join();
        agents.forEach(ProcessHandle::destroyForcibly);
        ScratchAgent.delete(program.folder);
    }
}
