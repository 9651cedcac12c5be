package dev.sluice.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** What every black-box test needs. */
public final class Harness {
    /** With -Dfaults=long, the fault tests run at their full length. */
    private static final boolean LONG = "long".equals(System.getProperty("faults"));

    private static final AtomicInteger NAMES = new AtomicInteger();

    /** The tests' own broker clients have much to say. Held here, since an unused logger forgets its level. */
    private static final Logger CLIENTS = Logger.getLogger("org.apache");

    static {
        CLIENTS.setLevel(Level.OFF);
        Runtime.getRuntime()
                .addShutdownHook(new Thread(
                        () -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly)));
    }

    private Harness() {}

    public static int rounds(int quick, int full) {
        return LONG ? full : quick;
    }

    public static String unique(String stem) {
        return stem + "-" + NAMES.incrementAndGet();
    }

    /** A folder under target, which stays for a look after a failure. */
    public static Path folder(String stem) {
        try {
            return Files.createTempDirectory(Files.createDirectories(Path.of("target/blackbox")), stem + "-")
                    .toAbsolutePath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void copy(Path from, Path to) throws IOException {
        try (Stream<Path> files = Files.walk(from)) {
            for (Path file : files.toList()) {
                Files.copy(file, to.resolve(from.relativize(file)));
            }
        }
    }

    /** The files in and below a folder whose names match and that are not empty, in order of name. */
    public static List<Path> files(Path folder, String namePattern) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            return files.filter(file -> file.getFileName().toString().matches(namePattern)
                            && file.toFile().isFile()
                            && file.toFile().length() > 0)
                    .sorted()
                    .toList();
        }
    }

    public static void flip(Path file, long bit) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        bytes[(int) (bit / 8)] ^= (byte) (1 << bit % 8);
        Files.write(file, bytes);
    }

    /** Runs a program of the machine's, expects it to succeed, and gives its output. */
    public static String run(Object... command) {
        return unchecked(() -> {
            Process process = new ProcessBuilder(
                            Stream.of(command).map(String::valueOf).toList())
                    .redirectErrorStream(true)
                    .start();
            String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            if (process.waitFor() != 0) {
                throw new AssertionError(List.of(command) + " failed: " + output);
            }
            return output;
        });
    }

    /** Prints a measured figure. No test passes or fails by it. */
    public static void figure(String text) {
        System.out.println("FIGURE " + text);
    }

    /** The limit only keeps a failing test from hanging. No test says anything about speed. */
    public static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .atMost(Duration.ofSeconds(Long.getLong("patience", 180)))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .pollInSameThread()
                .dontCatchUncaughtExceptions()
                .untilAsserted(assertion);
    }

    public static <T> T unchecked(Callable<T> call) {
        try {
            return call.call();
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
