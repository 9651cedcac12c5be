package dev.sluice.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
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

    /**
     * Silences the tests' own broker clients. The reference is kept because a logger loses its level when it is garbage
     * collected.
     */
    private static final Logger CLIENT_LOGGER = Logger.getLogger("org.apache");

    static {
        CLIENT_LOGGER.setLevel(Level.OFF);
        Runtime.getRuntime()
                .addShutdownHook(new Thread(
                        () -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly)));
    }

    private Harness() {}

    public static int rounds(int quick, int full) {
        return LONG ? full : quick;
    }

    /** Returns whether the tests that are marked {@link Expensive} run. */
    static boolean runsExpensiveTests() {
        return System.getProperty("faults") != null
                || !System.getProperty("sluice.under.test").endsWith(".jar");
    }

    public static String unique(String stem) {
        return stem + "-" + NAMES.incrementAndGet();
    }

    /** Creates a folder under target, which is kept for inspection after a failure. */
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

    /** Returns a hash of everything in and below a folder, with the time at which it was last changed. */
    public static Map<Path, String> contents(Path folder) throws IOException {
        Map<Path, String> contents = new TreeMap<>();
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.toList()) {
                int hash = Files.isDirectory(file) ? 0 : Arrays.hashCode(Files.readAllBytes(file));
                contents.put(file, hash + " " + Files.getLastModifiedTime(file));
            }
        }
        return contents;
    }

    public static void flipBit(Path file, long bit) throws IOException {
        byte[] bytes = Files.readAllBytes(file);
        bytes[(int) (bit / 8)] ^= (byte) (1 << bit % 8);
        Files.write(file, bytes);
    }

    /** Runs a system command, expects it to succeed, and returns its output. */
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
    public static void printFigure(String text) {
        System.out.println("FIGURE " + text);
    }

    /**
     * Retries the assertion until it passes. The timeout only keeps a failing test from hanging: no test asserts speed.
     */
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
