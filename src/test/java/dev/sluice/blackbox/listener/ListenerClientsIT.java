package dev.sluice.blackbox.listener;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks that stock clients, with their default settings and each codec, get the same records to the upstream through
 * the agent as they do directly.
 */
@Expensive
class ListenerClientsIT {
    private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    private static final List<String> LINES = IntStream.range(0, 300)
            .mapToObj(i -> "oven-" + i % 40 + ":" + History.value(i))
            .toList();

    private static final String KAFKA_PYTHON = """
            import sys, kafka
            servers, topic, codec = sys.argv[1:]
            producer = kafka.KafkaProducer(bootstrap_servers=servers, compression_type=None if codec == 'none' else codec)
            lines = (line.split(b':') for line in sys.stdin.buffer.read().splitlines())
            for sent in [producer.send(topic, key=key, value=value) for key, value in lines]:
                sent.get()
            """;
    private static final String CONFLUENT_KAFKA = """
            import sys, confluent_kafka
            servers, topic, codec = sys.argv[1:]
            producer = confluent_kafka.Producer({'bootstrap.servers': servers, 'compression.type': codec})
            for key, value in (line.split(b':') for line in sys.stdin.buffer.read().splitlines()):
                producer.produce(topic, key=key, value=value, on_delivery=lambda error, _: error and sys.exit(str(error)))
            producer.flush()
            """;
    private static final String CONFLUENT_TRANSACTIONS = """
            import sys, confluent_kafka
            servers, topic = sys.argv[1:]
            producer = confluent_kafka.Producer({'bootstrap.servers': servers, 'transactional.id': topic})
            producer.init_transactions()
            for value, end in ('aborted', producer.abort_transaction), ('committed', producer.commit_transaction):
                producer.begin_transaction()
                producer.produce(topic, value)
                producer.flush()
                end()
            """;

    private static KafkaBroker kafka;
    private static AgentProcess agent;

    private interface Client {
        void sendLines(int port, String topic, String codec) throws Exception;
    }

    @BeforeAll
    static void start() {
        kafka = KafkaBroker.shared();
        agent = AgentProcess.with(kafka.cluster("cloud"));
    }

    @AfterAll
    static void stop() throws IOException {
        agent.close();
    }

    @Test
    void javaClient4() throws Exception {
        compare((port, topic, codec) -> sendWithJava(getClass().getClassLoader(), port, topic, codec));
    }

    @Test
    void javaClient3() throws Exception {
        run("deploy/broker", "fetch", "kafka-client-3");
        URL[] jars = Stream.of(Files.readString(Path.of("target/brokers/kafka-client-3.classpath"))
                        .split(":", -1))
                .map(jar -> unchecked(() -> Path.of(jar).toUri().toURL()))
                .toArray(URL[]::new);
        try (URLClassLoader old = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader())) {
            compare((port, topic, codec) -> sendWithJava(old, port, topic, codec));
        }
    }

    @Test
    void consoleProducer() throws Exception {
        compare((port, topic, codec) -> run(
                "deploy/broker",
                "produce",
                topic,
                "" + port,
                "--compression-codec",
                codec,
                "--reader-property",
                "parse.key=true",
                "--reader-property",
                "key.separator=:"));
    }

    @Test
    @EnabledIfSystemProperty(named = "machine", matches = "debian")
    void kcat() throws Exception {
        compare((port, topic, codec) -> run("kcat", "-P", "-b", servers(port), "-t", topic, "-K:", "-z", codec));
    }

    @ParameterizedTest(name = "client {index}")
    @ValueSource(strings = {KAFKA_PYTHON, CONFLUENT_KAFKA})
    @EnabledIfSystemProperty(named = "machine", matches = "debian")
    void python(String script) throws Exception {
        compare((port, topic, codec) -> run("/usr/bin/python3", "-c", script, servers(port), topic, codec));
    }

    @Test
    @EnabledIfSystemProperty(named = "machine", matches = "debian")
    void librdkafkaCommitsAndAborts() throws Exception {
        String topic = KafkaBroker.shared().newTopic(1);
        run("/usr/bin/python3", "-c", CONFLUENT_TRANSACTIONS, servers(agent.kafkaPort), topic);
        eventually(() -> assertThat(kafka.values(topic)).containsExactly("committed"));
    }

    private static void compare(Client client) throws Exception {
        String direct = KafkaBroker.shared().newTopic(7);
        String through = KafkaBroker.shared().newTopic(7);
        client.sendLines(Integer.parseInt(kafka.servers().replaceFirst(".*:", "")), direct, "none");
        for (String codec : CODECS) {
            client.sendLines(agent.kafkaPort, through, codec);
        }

        Map<Integer, List<String>> expected = byPartition(direct);
        assertThat(expected.values().stream().flatMap(List::stream)).containsExactlyInAnyOrderElementsOf(LINES);
        expected.replaceAll((partition, lines) ->
                CODECS.stream().flatMap(codec -> lines.stream()).toList());
        eventually(() -> assertThat(byPartition(through)).isEqualTo(expected));
    }

    private static Map<Integer, List<String>> byPartition(String topic) {
        Map<Integer, List<String>> lines = new TreeMap<>();
        kafka.read(
                topic,
                arrival -> lines.computeIfAbsent(arrival.partition(), unused -> new ArrayList<>())
                        .add(arrival.key() + ":" + arrival.value()));
        return lines;
    }

    /** Uses reflection, since each version of the client is loaded by its own class loader. */
    private static void sendWithJava(ClassLoader version, int port, String topic, String codec) throws Exception {
        ClassLoader usual = Thread.currentThread().getContextClassLoader();
        Thread.currentThread().setContextClassLoader(version);
        String strings = StringSerializer.class.getName();
        Map<String, String> config = Map.of(
                "bootstrap.servers",
                servers(port),
                "compression.type",
                codec,
                "key.serializer",
                strings,
                "value.serializer",
                strings);
        Class<?> record = version.loadClass(ProducerRecord.class.getName());
        try (AutoCloseable producer = (AutoCloseable) version.loadClass(KafkaProducer.class.getName())
                .getConstructor(Map.class)
                .newInstance(config)) {
            List<Future<?>> sent = new ArrayList<>();
            for (String line : LINES) {
                String[] parts = line.split(":", 2);
                Object next = record.getConstructor(String.class, Object.class, Object.class)
                        .newInstance(topic, parts[0], parts[1]);
                sent.add((Future<?>)
                        producer.getClass().getMethod("send", record).invoke(producer, next));
            }
            for (Future<?> result : sent) {
                result.get();
            }
        } finally {
            Thread.currentThread().setContextClassLoader(usual);
        }
    }

    private static void run(String... command) throws Exception {
        Path input = Files.write(Files.createTempFile(agent.folder, "in", ""), LINES);
        Path output = Files.createTempFile(agent.folder, "out", "");
        Process process = new ProcessBuilder(command)
                .redirectInput(input.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        boolean succeeded = process.waitFor(10, TimeUnit.MINUTES) && process.exitValue() == 0;
        assertThat(succeeded).as("%s: %s", command[0], Files.readString(output)).isTrue();
    }

    private static String servers(int port) {
        return "127.0.0.1:" + port;
    }
}
