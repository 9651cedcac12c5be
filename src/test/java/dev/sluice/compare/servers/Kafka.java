package dev.sluice.compare.servers;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.compare.measure.ArrivalCounter;
import dev.sluice.compare.measure.ServerProcess;
import dev.sluice.testing.Harness;
import dev.sluice.testing.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.LongSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A broker as deploy/broker runs it, with one more listener, whose clients come through a counting link. */
public final class Kafka extends ServerProcess {
    private static final int POLL_MILLIS = 20;

    private final Admin admin;
    private final Set<String> created = new HashSet<>();

    public Kafka(String... settings) throws IOException {
        super(Harness.folder("kafka"), Ports.take(4));
        String listeners = "PLAINTEXT://" + servers() + ",COUNTED://127.0.0.1:";
        List<String> command = new ArrayList<>(List.of(
                "deploy/broker",
                "kafka",
                Integer.toString(port),
                folder.toString(),
                "listeners=" + listeners + (port + 2) + ",CONTROLLER://127.0.0.1:" + (port + 1),
                "advertised.listeners=" + listeners + (port + 3),
                "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,COUNTED:PLAINTEXT,CONTROLLER:PLAINTEXT"));
        command.addAll(List.of(settings));
        launch(new ProcessBuilder(command));
        admin = Admin.create(Map.<String, Object>of("bootstrap.servers", servers()));
    }

    public String servers() {
        return "127.0.0.1:" + port;
    }

    /** Returns an address that works only while a {@link #countingLink} is open. */
    public String countedServers() {
        return "127.0.0.1:" + (port + 3);
    }

    public SimulatedLink countingLink() throws IOException {
        return new SimulatedLink(port + 3, new InetSocketAddress(InetAddress.getLoopbackAddress(), port + 2), 0, 0);
    }

    /** Creates the topics that do not exist yet, each with one partition. */
    public void create(List<String> topics) throws ExecutionException, InterruptedException {
        admin.createTopics(topics.stream()
                        .filter(created::add)
                        .map(topic -> new NewTopic(topic, 1, (short) 1))
                        .toList())
                .all()
                .get();
    }

    /** Returns a consumer that is positioned at the end of the topics. */
    public KafkaConsumer<byte[], byte[]> consumer(List<String> topics) throws ExecutionException, InterruptedException {
        create(topics);
        var consumer = new KafkaConsumer<>(
                Map.<String, Object>of("bootstrap.servers", servers()),
                new ByteArrayDeserializer(),
                new ByteArrayDeserializer());
        consumer.assign(
                topics.stream().map(topic -> new TopicPartition(topic, 0)).toList());
        consumer.assignment().forEach(consumer::position);
        return consumer;
    }

    /**
     * Counts the messages that reach these topics from now on. Polling many topics is costly, so the poll interval
     * grows with their number.
     */
    public ArrivalCounter arrivals(List<String> topics) throws ExecutionException, InterruptedException {
        var consumer = consumer(topics);
        LongSupplier ends = () -> consumer.endOffsets(consumer.assignment()).values().stream()
                .mapToLong(Long::longValue)
                .sum();
        long before = ends.getAsLong();
        return new ArrivalCounter(() -> ends.getAsLong() - before, POLL_MILLIS + topics.size() / 10, consumer::close);
    }

    @Override
    public void close() throws IOException {
        admin.close(Duration.ZERO);
        super.close();
    }
}
