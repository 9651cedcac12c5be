package dev.sluice.compare.measure;

import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.ScratchAgent;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;

/** A server's process, with a folder that is deleted along with it. */
public abstract class ServerProcess implements AutoCloseable {
    /** A broker's first start includes its download. */
    private static final Duration START_TIMEOUT = Duration.ofMinutes(15);

    private static final int MAX_STABILIZE_SECONDS = 60;

    public final Path folder;
    public final int port;
    private Process process;

    protected ServerProcess(Path folder, int port) {
        this.folder = folder;
        this.port = port;
    }

    /** Returns the path of a file from a Debian package, and fails if that package is not installed. */
    protected static String installed(String file, String debianPackage) {
        if (!Files.exists(Path.of(file))) {
            throw new IllegalStateException(file + " is missing: apt-get install " + debianPackage);
        }
        return file;
    }

    /**
     * Returns once the port is open. The port is found in /proc without connecting, since a server may allow only one
     * connection.
     */
    protected final void launch(ProcessBuilder command) throws IOException {
        Path log = folder.resolve("log");
        process = command.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        long deadline = System.nanoTime() + START_TIMEOUT.toNanos();
        while (!isListening()) {
            if (!process.isAlive() || System.nanoTime() > deadline) {
                process.destroyForcibly();
                throw new IOException(command.command().get(0) + " did not start: " + Files.readString(log));
            }
            LockSupport.parkNanos(20_000_000);
        }
    }

    protected final String writeConfiguration(String text) throws IOException {
        return Files.writeString(folder.resolve("server.conf"), text).toString();
    }

    final ProcessHandle handle() {
        return process.toHandle();
    }

    /** Returns the private memory in MiB, after the server has been idle for this long. */
    public final double idleMemory(int seconds) throws InterruptedException {
        TimeUnit.SECONDS.sleep(seconds);
        return ResourceMeter.privateMebibytes(this);
    }

    /** Returns the disk usage of a subfolder in bytes, once it has not changed for {@code quietSeconds}. */
    public final long stableDiskBytes(String subfolder, int quietSeconds) throws InterruptedException {
        long bytes = diskBytes(subfolder);
        for (int quiet = 0, waited = 0; quiet < quietSeconds; waited++) {
            assertThat(waited).as("seconds for the folder's size to settle").isLessThan(MAX_STABILIZE_SECONDS);
            TimeUnit.SECONDS.sleep(1);
            long now = diskBytes(subfolder);
            quiet = now == bytes ? quiet + 1 : 0;
            bytes = now;
        }
        return bytes;
    }

    public final long diskBytes(String subfolder) {
        return unchecked(() -> {
            Process du =
                    new ProcessBuilder("du", "-sB1", folder.resolve(subfolder).toString()).start();
            String line = new String(du.getInputStream().readAllBytes(), UTF_8);
            return Long.parseLong(line.substring(0, line.indexOf('\t')));
        });
    }

    private boolean isListening() throws IOException {
        Pattern listening = Pattern.compile(":%04X 0+:0000 0A ".formatted(port));
        for (Path table : List.of(Path.of("/proc/net/tcp"), Path.of("/proc/net/tcp6"))) {
            if (Files.exists(table)
                    && listening.matcher(Files.readString(table)).find()) {
                return true;
            }
        }
        return false;
    }

    @Override
    public void close() throws IOException {
        process.destroyForcibly().onExit().join();
        ScratchAgent.delete(folder);
    }
}
