package dev.sluice.compare;

import dev.sluice.bench.Link;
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
final class Kafka extends Daemon {
    private static final int POLL_MILLIS = 20;

    private final Admin admin;
    private final Set<String> created = new HashSet<>();

    Kafka(String... settings) throws IOException {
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

    String servers() {
        return "127.0.0.1:" + port;
    }

    /** Works while a {@link #countingLink} is open. */
    String countedServers() {
        return "127.0.0.1:" + (port + 3);
    }

    Link countingLink() throws IOException {
        return new Link(port + 3, new InetSocketAddress(InetAddress.getLoopbackAddress(), port + 2), 0, 0);
    }

    /** Each has one partition. Those that are there already stay as they are. */
    void create(List<String> topics) throws ExecutionException, InterruptedException {
        admin.createTopics(topics.stream()
                        .filter(created::add)
                        .map(topic -> new NewTopic(topic, 1, (short) 1))
                        .toList())
                .all()
                .get();
    }

    /** A consumer that stands at the end of the topics. */
    KafkaConsumer<byte[], byte[]> consumer(List<String> topics) throws ExecutionException, InterruptedException {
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

    /** What reaches these topics from now on. Many topics are costly to ask about, so that is done less often. */
    Arrivals arrivals(List<String> topics) throws ExecutionException, InterruptedException {
        var consumer = consumer(topics);
        LongSupplier ends = () -> consumer.endOffsets(consumer.assignment()).values().stream()
                .mapToLong(Long::longValue)
                .sum();
        long before = ends.getAsLong();
        return new Arrivals(() -> ends.getAsLong() - before, POLL_MILLIS + topics.size() / 10, consumer::close);
    }

    @Override
    public void close() throws IOException {
        admin.close(Duration.ZERO);
        super.close();
    }
}
