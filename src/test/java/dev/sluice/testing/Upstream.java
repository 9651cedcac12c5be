package dev.sluice.testing;

import dev.sluice.bench.SimulatedLink;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A real broker, run by deploy/broker. */
public abstract class Upstream implements AutoCloseable {
    protected static final int TUNNELS = 6;

    /**
     * The broker's main port. The next port is its controller or admin port, and subclasses use the ports after that.
     */
    protected final int port = Ports.take(4 + 2 * TUNNELS);

    protected final Path folder = Harness.folder("broker");
    private final BlockingQueue<Integer> freeTunnels =
            new LinkedBlockingQueue<>(IntStream.range(0, TUNNELS).boxed().toList());
    private ProcessBuilder command;
    private Process process;

    /** A proxy to the broker that a test can slow down and break. */
    public final class Tunnel implements AutoCloseable {
        public final SimulatedLink link;
        private final int index;

        /** {@code relay} is null, or a server that gets the link's traffic and passes it on to the {@link #target}. */
        Tunnel(long bytesPerSecond, long roundTripMillis, InetSocketAddress relay)
                throws IOException, InterruptedException {
            index = freeTunnels.take();
            link = new SimulatedLink(
                    advertisedPort(index), relay == null ? target() : relay, bytesPerSecond, roundTripMillis);
        }

        /**
         * Returns the broker's listener behind the tunnel, which advertises the tunnel's address instead of its own.
         */
        public InetSocketAddress target() {
            return new InetSocketAddress(InetAddress.getLoopbackAddress(), tunnelTarget(index));
        }

        /** The settings of a cluster that is reached through the tunnel. */
        public List<String> cluster(String name, String... more) {
            return settings(name, tunnelSettings(index), more);
        }

        @Override
        public void close() throws IOException {
            link.close();
            freeTunnels.add(index);
        }
    }

    public abstract String type();

    public abstract void createTopic(String topic, int partitions);

    public abstract void increasePartitions(String topic, int partitions);

    public abstract void limitMessageSize(String topic, int bytes);

    /** Visits every message that the topic holds now, each partition in order. */
    public abstract void read(String topic, Consumer<ConsumedMessage> sink);

    /** A cluster's settings for the listener that has TLS and wants a client certificate. */
    public abstract List<String> tlsCluster(String name, String... more);

    /** A cluster's settings for a listener that takes tokens, to which the login must be added. */
    public abstract List<String> tokenCluster(String name, String... more);

    /** Returns a token that the broker accepts until it expires. The subject "edge" may do anything. */
    public abstract String tokenWith(String claims);

    protected static String base64Url(byte[] bytes) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
    }

    protected abstract List<String> directSettings();

    protected abstract List<String> tunnelSettings(int index);

    protected abstract int tunnelTarget(int index);

    protected abstract void checkReady() throws Exception;

    protected final int advertisedPort(int tunnel) {
        return port + 4 + tunnel;
    }

    /** The settings of a cluster that is reached directly. */
    public final List<String> cluster(String name, String... more) {
        return settings(name, directSettings(), more);
    }

    public final Tunnel tunnel(long bytesPerSecond, long roundTripMillis) throws IOException, InterruptedException {
        return new Tunnel(bytesPerSecond, roundTripMillis, null);
    }

    public final String newTopic(int partitions) {
        String topic = Harness.unique("topic");
        createTopic(topic, partitions);
        return topic;
    }

    public final List<ConsumedMessage> read(String topic) {
        List<ConsumedMessage> all = new ArrayList<>();
        read(topic, all::add);
        return all;
    }

    public final List<String> values(String topic) {
        return read(topic).stream().map(ConsumedMessage::value).toList();
    }

    protected final List<String> settings(String name, List<String> own, String... more) {
        return Stream.of(Stream.of("type=" + type()), own.stream(), Stream.of(more))
                .flatMap(settings -> settings)
                .map(setting -> "sluice.cluster." + name + "." + setting)
                .toList();
    }

    protected final void launch(List<String> settings) {
        spawn(type(), "", settings);
        awaitReady();
    }

    /** Starts a broker that deploy/broker knows by this name, and does not wait for it. */
    protected final void spawn(String name, String javaOptions, List<String> settings) {
        command = new ProcessBuilder("deploy/broker", name, Integer.toString(port), folder.toString())
                .redirectErrorStream(true)
                .redirectOutput(
                        ProcessBuilder.Redirect.appendTo(folder.resolve("log").toFile()));
        command.command().addAll(settings);
        command.environment().put("BROKER_JAVA_OPTIONS", javaOptions);
        process = Harness.unchecked(command::start);
    }

    /** Shuts the broker down in an orderly way. */
    public final void stop() {
        process.destroy();
        process.onExit().orTimeout(3, TimeUnit.MINUTES).join();
    }

    /** Starts the stopped broker with the same data and settings. */
    public final void startAgain() {
        process = Harness.unchecked(command::start);
        awaitReady();
    }

    /** Suspends the broker's process. Its connections stay open, and the kernel still accepts new ones. */
    public final void freeze() {
        Harness.run("bash", "-c", "kill -STOP " + process.pid());
    }

    public final void unfreeze() {
        Harness.run("bash", "-c", "kill -CONT " + process.pid());
    }

    final void awaitReady() {
        Path log = folder.resolve("log");
        // The first time, this includes the download.
        for (long deadline = System.nanoTime() + 900_000_000_000L; ; ) {
            try {
                checkReady();
                return;
            } catch (Exception notYet) {
                if (!process.isAlive() || System.nanoTime() > deadline) {
                    throw new IllegalStateException(
                            type() + " did not start: " + Harness.unchecked(() -> Files.readString(log)), notYet);
                }
                LockSupport.parkNanos(250_000_000);
            }
        }
    }

    @Override
    public void close() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
        }
    }
}
