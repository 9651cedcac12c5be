package dev.sluice.compare.measure;

import static dev.sluice.compare.measure.Metric.CPU;
import static dev.sluice.compare.measure.Metric.LOAD_CPU;
import static dev.sluice.compare.measure.Metric.PEAK_MEMORY;
import static dev.sluice.compare.measure.Metric.RATE;
import static dev.sluice.testing.Harness.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Load;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.DoubleAccumulator;

/** Measures the CPU, memory and disk writes of a process from the meter's creation on, as Linux counts them. */
public final class ResourceMeter implements AutoCloseable {
    private static final long SAMPLE_MILLIS = 20;
    /** The kernel counts a process's CPU time in ticks of 10 ms, once for user and once for system time. */
    private static final long ROUNDING_NANOS = 20_000_000;

    private final ServerProcess server;
    private final Map<Path, Long> threadNanosAtStart;
    private final long processNanosAtStart;
    private final long writtenAtStart;
    private final DoubleAccumulator peakMemory = new DoubleAccumulator(Math::max, 0);
    private final ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();

    public ResourceMeter(ServerProcess server) {
        this.server = server;
        threadNanosAtStart = threadNanos();
        processNanosAtStart = processNanos(server.handle());
        writtenAtStart = field(server, "io", "write_bytes:");
        var unused = sampler.scheduleWithFixedDelay(this::sampleMemory, 0, SAMPLE_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Runs and closes the load. */
    public static Measurements time(ServerProcess server, long messages, Load load) throws Exception {
        // Collects now, so that the collector does not copy the prepared messages during the measurement.
        System.gc();
        try (load;
                ResourceMeter meter = new ResourceMeter(server)) {
            long ownNanos = processNanos(ProcessHandle.current());
            long start = System.nanoTime();
            load.run();
            return meter.measurements(messages, messages * 1e9 / (System.nanoTime() - start))
                    .with(LOAD_CPU, (processNanos(ProcessHandle.current()) - ownNanos) / 1e3 / messages);
        }
    }

    /** Runs and closes a load that has no server of its own, so that the CPU is that of this process. */
    public static Measurements timeInThisProcess(long messages, Load load) throws Exception {
        System.gc();
        try (load) {
            long cpuNanos = processNanos(ProcessHandle.current());
            long start = System.nanoTime();
            load.run();
            return new Measurements()
                    .with(RATE, messages * 1e9 / (System.nanoTime() - start))
                    .with(CPU, (processNanos(ProcessHandle.current()) - cpuNanos) / 1e3 / messages);
        }
    }

    static double privateMebibytes(ServerProcess server) {
        return field(server, "status", "RssAnon:") / 1024.0;
    }

    public Measurements measurements(long messages, double rate) {
        sampleMemory();
        return new Measurements()
                .with(RATE, rate)
                .with(CPU, cpuNanos() / 1e3 / messages)
                .with(PEAK_MEMORY, peakMemory.get());
    }

    /**
     * Returns the CPU time used. The counts per thread are exact but omit threads that have ended, so the coarser count
     * of the process is a lower bound.
     */
    public long cpuNanos() {
        long living = threadNanos().entrySet().stream()
                .mapToLong(thread -> thread.getValue() - threadNanosAtStart.getOrDefault(thread.getKey(), 0L))
                .sum();
        return Math.max(living, processNanos(server.handle()) - processNanosAtStart - ROUNDING_NANOS);
    }

    public long writtenBytes() {
        return field(server, "io", "write_bytes:") - writtenAtStart;
    }

    private void sampleMemory() {
        peakMemory.accumulate(privateMebibytes(server));
    }

    private static long processNanos(ProcessHandle process) {
        return process.info().totalCpuDuration().orElseThrow().toNanos();
    }

    private Map<Path, Long> threadNanos() {
        Map<Path, Long> nanos = new HashMap<>();
        for (File thread : proc(server, "task").toFile().listFiles()) {
            try {
                String counts = Files.readString(thread.toPath().resolve("schedstat"));
                nanos.put(thread.toPath(), Long.parseLong(counts.substring(0, counts.indexOf(' '))));
            } catch (IOException expected) {
                // The thread has just ended.
            }
        }
        assertThat(nanos).as("threads that have a schedstat").isNotEmpty();
        return nanos;
    }

    private static long field(ServerProcess server, String file, String name) {
        return unchecked(() -> Files.readAllLines(proc(server, file))).stream()
                .filter(line -> line.startsWith(name))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }

    private static Path proc(ServerProcess server, String file) {
        return Path.of("/proc", Long.toString(server.handle().pid()), file);
    }

    @Override
    public void close() {
        sampler.shutdownNow();
    }
}
