package dev.sluice.bench;

import dev.sluice.client.SluiceClient;
import dev.sluice.client.SluiceException;
import dev.sluice.client.internal.AdminClient;
import dev.sluice.message.internal.Json;
import io.quarkus.runtime.ImageMode;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** A temporary agent with its own process and folder, isolated from the user's configuration. */
public final class ScratchAgent implements AutoCloseable {
    private static final long SAMPLE_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    record Usage(long cpuNanos, long syncs, long storeBytes, long privateBytes, long peakPrivateBytes) {}

    private final Path folder;
    private volatile Process process;
    private final AdminClient client;
    private final AtomicLong peakPrivateBytes = new AtomicLong();

    ScratchAgent(Path parent, String... settings) throws IOException {
        folder = Files.createTempDirectory(parent, "agent").toAbsolutePath();
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        List<String> lines = new ArrayList<>(List.of(
                "quarkus.http.port=" + port,
                "sluice.kafka.enabled=false",
                "sluice.name=bench",
                "sluice.store.max-size=1T"));
        lines.addAll(List.of(settings));
        Files.write(folder.resolve("application.properties"), lines);
        process = launch();
        client = new AdminClient(
                SluiceClient.builder().serviceUrl("http://127.0.0.1:" + port).token(null));
        awaitStart();
    }

    /** Returns the {@link System#nanoTime} at which the new process was launched. */
    long killAndRestart() throws IOException {
        process.destroyForcibly().onExit().join();
        peakPrivateBytes.set(0);
        long start = System.nanoTime();
        process = launch();
        awaitStart();
        return start;
    }

    private Process launch() throws IOException {
        return command("run").redirectError(folder.resolve("log").toFile()).start();
    }

    private void awaitStart() throws IOException {
        Thread sampler = new Thread(this::sampleMemory, "sluice-bench-memory");
        sampler.setDaemon(true);
        sampler.start();
        while (!isUp()) {
            if (!process.isAlive()) {
                throw new IOException("the scratch agent did not start: "
                        + Files.readString(folder.resolve("log")).strip());
            }
            LockSupport.parkNanos(SAMPLE_INTERVAL_NANOS / 10);
        }
    }

    /** Returns a command that runs this same program in the agent's folder. */
    ProcessBuilder command(String... arguments) {
        List<String> command =
                new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
        if (!ImageMode.current().isNativeImage()) {
            command.addAll(List.of(
                    "-jar",
                    Path.of(System.getProperty("java.class.path"))
                            .toAbsolutePath()
                            .toString()));
        }
        command.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("(?i)_*(sluice|quarkus)[._].*"));
        return builder;
    }

    AdminClient client() {
        return client;
    }

    Json status() throws SluiceException {
        return client.call("GET", "/v1/status");
    }

    Usage usage() throws SluiceException {
        Json store = status().object("store");
        long now = privateBytes();
        return new Usage(
                process.info().totalCpuDuration().orElse(Duration.ZERO).toNanos(),
                store.number("syncs"),
                store.number("usedBytes"),
                now,
                Math.max(now, peakPrivateBytes.getAndSet(0)));
    }

    private boolean isUp() {
        try {
            return status().has("name");
        } catch (SluiceException e) {
            return false;
        }
    }

    private void sampleMemory() {
        while (process.isAlive()) {
            peakPrivateBytes.accumulateAndGet(privateBytes(), Math::max);
            LockSupport.parkNanos(SAMPLE_INTERVAL_NANOS);
        }
    }

    /** Returns RssAnon, or 0 if the system does not report it. */
    private long privateBytes() {
        try {
            return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
                    .filter(line -> line.startsWith("RssAnon:"))
                    .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) * 1024)
                    .sum();
        } catch (IOException e) {
            return 0;
        }
    }

    @Override
    public void close() throws IOException {
        process.destroyForcibly().onExit().join();
        delete(folder);
    }

    public static void delete(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        }
    }
}
