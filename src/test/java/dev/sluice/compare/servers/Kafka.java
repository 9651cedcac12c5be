package dev.sluice.compare.servers;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.compare.load.Workload;
import dev.sluice.compare.measure.ArrivalCounter;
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
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A broker as deploy/broker runs it, with one more listener, whose clients come through a counting link. */
public final class Kafka extends Broker {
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
        return link(0, 0);
    }

    @Override
    public List<String> cluster() {
        return List.of("servers=" + servers());
    }

    @Override
    public List<String> clusterBehindLink() {
        return List.of("servers=" + countedServers());
    }

    @Override
    public SimulatedLink link(long bytesPerSecond, long roundTripMillis) throws IOException {
        InetSocketAddress listener = new InetSocketAddress(InetAddress.getLoopbackAddress(), port + 2);
        return new SimulatedLink(port + 3, listener, bytesPerSecond, roundTripMillis);
    }

    /** Creates the topics that do not exist yet, each with one partition. */
    public void create(List<String> topics) throws ExecutionException, InterruptedException {
        create(topics, 1);
    }

    private void create(List<String> topics, int partitions) throws ExecutionException, InterruptedException {
        admin.createTopics(topics.stream()
                        .filter(created::add)
                        .map(topic -> new NewTopic(topic, partitions, (short) 1))
                        .toList())
                .all()
                .get();
    }

    /** Returns a consumer of committed messages that is positioned at the end of the topics. */
    public KafkaConsumer<byte[], byte[]> consumer(List<String> topics) throws ExecutionException, InterruptedException {
        return consumer(topics, 1);
    }

    private KafkaConsumer<byte[], byte[]> consumer(List<String> topics, int partitions)
            throws ExecutionException, InterruptedException {
        create(topics, partitions);
        var consumer = new KafkaConsumer<>(
                Map.<String, Object>of("bootstrap.servers", servers(), "isolation.level", "read_committed"),
                new ByteArrayDeserializer(),
                new ByteArrayDeserializer());
        consumer.assign(topics.stream()
                .flatMap(topic -> IntStream.range(0, partitions).mapToObj(index -> new TopicPartition(topic, index)))
                .toList());
        consumer.assignment().forEach(consumer::position);
        return consumer;
    }

    @Override
    public ArrivalCounter arrivals(Workload workload) throws ExecutionException, InterruptedException {
        return arrivals(consumer(workload.upstreamTopics(), workload.partitions));
    }

    /** Counts the messages that reach these topics from now on. */
    public ArrivalCounter arrivals(List<String> topics) throws ExecutionException, InterruptedException {
        return arrivals(consumer(topics));
    }

    /** Polling many partitions is costly, so the poll interval grows with their number. */
    private static ArrivalCounter arrivals(KafkaConsumer<byte[], byte[]> consumer) {
        LongSupplier ends = () -> consumer.endOffsets(consumer.assignment()).values().stream()
                .mapToLong(Long::longValue)
                .sum();
        long before = ends.getAsLong();
        return new ArrivalCounter(
                () -> ends.getAsLong() - before,
                POLL_MILLIS + consumer.assignment().size() / 10,
                consumer::close);
    }

    @Override
    public void close() throws IOException {
        admin.close(Duration.ZERO);
        super.close();
    }
}
