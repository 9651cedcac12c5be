package dev.sluice.compare.servers;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.Harness;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.SizeUnit;

/** A broker as deploy/broker runs it, which also advertises the address of a simulated link. */
public final class Pulsar extends Broker {
    private static final int POLL_MILLIS = 50;
    private static final String TOPICS = "persistent/public/default";

    public final PulsarClient client;

    public Pulsar(String... settings) throws IOException {
        super(Harness.folder("pulsar"), Ports.take(3));
        List<String> command = new ArrayList<>(List.of(
                "deploy/broker",
                "pulsar",
                Integer.toString(port),
                folder.toString(),
                "advertisedListeners=direct:" + url(port) + ",link:" + url(port + 2),
                "internalListenerName=direct"));
        command.addAll(List.of(settings));
        launch(new ProcessBuilder(command));
        eventually(() -> assertThatNoException().isThrownBy(() -> admin(TOPICS)));
        client = PulsarClient.builder()
                .serviceUrl(url(port))
                .ioThreads(1)
                .listenerThreads(1)
                .memoryLimit(0, SizeUnit.BYTES)
                .build();
    }

    @Override
    public List<String> cluster() {
        return List.of("servers=" + url(port));
    }

    @Override
    public List<String> clusterBehindLink() {
        return List.of("servers=" + url(port + 2), "client.listenerName=link");
    }

    @Override
    public SimulatedLink link(long bytesPerSecond, long roundTripMillis) throws IOException {
        InetSocketAddress listener = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
        return new SimulatedLink(port + 2, listener, bytesPerSecond, roundTripMillis);
    }

    /** The workload must have one topic, with one partition. */
    @Override
    public ArrivalCounter arrivals(Workload workload) throws IOException {
        String topic = workload.upstreamTopics().get(0);
        // The broker creates a topic for its first producer.
        client.newProducer().topic(topic).create().close();
        LongSupplier received = () -> unchecked(() -> Json.parse(admin(TOPICS + "/" + topic + "/stats")))
                .number("msgInCounter");
        long before = received.getAsLong();
        return new ArrivalCounter(() -> received.getAsLong() - before, POLL_MILLIS, () -> {});
    }

    private static String url(int port) {
        return "pulsar://127.0.0.1:" + port;
    }

    private byte[] admin(String path) throws IOException {
        try (InputStream in = URI.create("http://127.0.0.1:" + (port + 1) + "/admin/v2/" + path)
                .toURL()
                .openStream()) {
            return in.readAllBytes();
        }
    }

    @Override
    public void close() throws IOException {
        client.shutdown();
        super.close();
    }
}
