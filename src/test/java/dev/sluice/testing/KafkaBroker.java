package dev.sluice.testing;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.SimulatedLink;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A real Kafka. */
public final class KafkaBroker extends Upstream {
    public static final String PASSWORD = "se\"cr\\et $x";

    /** For a broker that gets little traffic, and so should start quickly and stay small. */
    static final String LIGHT_JVM = "-Xmx320m -XX:TieredStopAtLevel=1";

    /** The lock for tests that open the {@link #secureLink}, which has a single port. */
    public static final String SECURE_LINK = "the secure link to Kafka";

    private static KafkaBroker shared;

    /** The port that the listener for TLS and SASL behind a link advertises. The listener itself has the next port. */
    private final int secureLinkPort = Ports.take(2);

    private Admin admin;

    /**
     * Returns the broker that most tests share. Automatic topic creation is off, and users who log in have no
     * permissions at first.
     */
    public static synchronized KafkaBroker shared() {
        if (shared == null) {
            shared = new KafkaBroker();
            shared.start(shared.strictSettings());
        }
        return shared;
    }

    /** Starts a Kafka 3.9 with the settings of the {@link #shared} broker. */
    public static KafkaBroker startVersion3() {
        KafkaBroker broker = new KafkaBroker();
        broker.spawn("kafka-3", LIGHT_JVM, broker.strictSettings());
        broker.awaitReady();
        return broker;
    }

    public void start(List<String> settings) {
        launch(settings);
    }

    private List<String> strictSettings() {
        List<String> listeners = new ArrayList<>(List.of(
                "PLAINTEXT://127.0.0.1:" + port,
                "SSL://127.0.0.1:" + (port + 2),
                "SASL_SSL://127.0.0.1:" + (port + 3)));
        List<String> advertised = new ArrayList<>(listeners);
        List<String> protocols =
                new ArrayList<>(List.of("PLAINTEXT:PLAINTEXT", "CONTROLLER:PLAINTEXT", "SSL:SSL", "SASL_SSL:SASL_SSL"));
        listeners.add("CONTROLLER://127.0.0.1:" + (port + 1));
        for (int i = 0; i < TUNNELS; i++) {
            listeners.add("T" + i + "://127.0.0.1:" + tunnelTarget(i));
            advertised.add("T" + i + "://127.0.0.1:" + advertisedPort(i));
            protocols.add("T" + i + ":PLAINTEXT");
        }
        listeners.add("FAR://127.0.0.1:" + (secureLinkPort + 1));
        advertised.add("FAR://127.0.0.1:" + secureLinkPort);
        protocols.add("FAR:SASL_SSL");
        String login = "listener.name.%s.sasl.jaas.config=org.apache.kafka.common.security.%sLoginModule required %s;";
        return List.of(
                "listeners=" + String.join(",", listeners),
                "advertised.listeners=" + String.join(",", advertised),
                "listener.security.protocol.map=" + String.join(",", protocols),
                "num.network.threads=1",
                "log.cleaner.backoff.ms=200",
                "auto.create.topics.enable=false",
                "log.index.size.max.bytes=65536",
                "offsets.retention.check.interval.ms=1000",
                "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users=User:ANONYMOUS;User:CN=edge;User:far;User:edge",
                "ssl.keystore.type=PEM",
                "ssl.keystore.location=" + Certificates.TRUSTED.issue("broker").both(),
                "ssl.truststore.type=PEM",
                "ssl.truststore.location=" + Certificates.TRUSTED.authority,
                "listener.name.ssl.ssl.client.auth=required",
                "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
                "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000",
                login.formatted("sasl_ssl.oauthbearer", "oauthbearer.OAuthBearer", ""),
                "listener.name.far.sasl.enabled.mechanisms=PLAIN",
                login.formatted("far.plain", "plain.Plain", "user_far=\"far-secret\""),
                login.formatted("sasl_ssl.plain", "plain.Plain", "user_plain=\"plain-secret\""),
                login.formatted("sasl_ssl.scram-sha-256", "scram.Scram", ""),
                login.formatted("sasl_ssl.scram-sha-512", "scram.Scram", ""));
    }

    public Admin admin() {
        return admin;
    }

    public String servers() {
        return "127.0.0.1:" + port;
    }

    @Override
    public String type() {
        return "kafka";
    }

    @Override
    protected void checkReady() throws Exception {
        new Socket(InetAddress.getLoopbackAddress(), port).close();
        if (admin == null) {
            admin = Admin.create(Map.<String, Object>of("bootstrap.servers", servers()));
        }
        admin.listTopics().names().get(10, TimeUnit.SECONDS);
    }

    @Override
    protected List<String> directSettings() {
        return List.of("servers=" + servers());
    }

    @Override
    protected List<String> tunnelSettings(int index) {
        return List.of("servers=127.0.0.1:" + advertisedPort(index));
    }

    @Override
    protected int tunnelTarget(int index) {
        return advertisedPort(index) + TUNNELS;
    }

    @Override
    public List<String> tlsCluster(String name, String... more) {
        return settings(name, List.of("servers=127.0.0.1:" + (port + 2)), more);
    }

    @Override
    public List<String> tokenCluster(String name, String... more) {
        return saslCluster(name, more);
    }

    /** The broker takes tokens without a signature, and checks their expiry. */
    @Override
    public String tokenWith(String claims) {
        return base64Url("{\"alg\":\"none\"}".getBytes(UTF_8)) + "." + base64Url(claims.getBytes(UTF_8)) + ".";
    }

    public List<String> saslCluster(String name, String... more) {
        return settings(
                name,
                List.of("servers=127.0.0.1:" + (port + 3), "tls-ca-file=" + Certificates.TRUSTED.authority),
                more);
    }

    /** Opens the only link to the listener of {@link #secureLinkCluster}. */
    public SimulatedLink secureLink(long bytesPerSecond, long roundTripMillis) throws IOException {
        InetSocketAddress listener = new InetSocketAddress(InetAddress.getLoopbackAddress(), secureLinkPort + 1);
        return new SimulatedLink(secureLinkPort, listener, bytesPerSecond, roundTripMillis);
    }

    /** Returns the settings of a cluster with TLS and SASL that is reached through the {@link #secureLink}. */
    public List<String> secureLinkCluster(String name) {
        return settings(
                name,
                List.of("servers=127.0.0.1:" + secureLinkPort, "tls-ca-file=" + Certificates.TRUSTED.authority),
                "username=far",
                "password=far-secret");
    }

    @Override
    public void createTopic(String topic, int partitions) {
        unchecked(() -> admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1)))
                .all()
                .get());
        // The controller answers before the broker leads the partitions.
        eventually(() -> assertThat(admin.listOffsets(IntStream.range(0, partitions)
                                .boxed()
                                .collect(Collectors.toMap(
                                        index -> new TopicPartition(topic, index), index -> OffsetSpec.latest())))
                        .all())
                .succeedsWithin(Duration.ofMinutes(1)));
    }

    @Override
    public void increasePartitions(String topic, int partitions) {
        unchecked(() -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitions)))
                .all()
                .get());
    }

    @Override
    public void limitMessageSize(String topic, int bytes) {
        configure(topic, "max.message.bytes", Integer.toString(bytes));
    }

    public void configure(String topic, String name, String value) {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        AlterConfigOp change = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
        unchecked(() -> admin.incrementalAlterConfigs(Map.of(resource, List.of(change)))
                .all()
                .get());
        eventually(() -> assertThat(admin.describeConfigs(List.of(resource)).all())
                .succeedsWithin(Duration.ofMinutes(1))
                .matches(all -> all.get(resource).get(name).value().equals(value)));
    }

    /** Allows a user an operation on all resources whose names start with the prefix. */
    public void allow(String user, AclOperation operation, ResourceType type, String prefix) {
        AclBinding acl = new AclBinding(
                new ResourcePattern(type, prefix, PatternType.PREFIXED),
                new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW));
        unchecked(() -> admin.createAcls(List.of(acl)).all().get());
    }

    /** How many records, committed or not, the topic's first partition has had. */
    public long endOffset(String topic) {
        TopicPartition first = new TopicPartition(topic, 0);
        return unchecked(() -> admin.listOffsets(Map.of(first, OffsetSpec.latest()))
                        .partitionResult(first)
                        .get())
                .offset();
    }

    @Override
    public void read(String topic, Consumer<ConsumedMessage> sink) {
        readRecords(List.of(topic), record -> {
            Map<String, String> headers = new LinkedHashMap<>();
            record.headers().forEach(header -> headers.put(header.key(), ConsumedMessage.latin1(header.value())));
            sink.accept(new ConsumedMessage(
                    record.partition(),
                    ConsumedMessage.latin1(record.key()),
                    ConsumedMessage.latin1(record.value()),
                    headers.get("sluice-ordering-key"),
                    record.timestamp(),
                    headers));
        });
    }

    /** Reads what is committed, once every transaction that is open now has ended. */
    public void readRecords(List<String> topics, Consumer<ConsumerRecord<byte[], byte[]>> sink) {
        Map<String, Object> config = Map.of(
                "bootstrap.servers",
                servers(),
                "isolation.level",
                "read_committed",
                "max.poll.records",
                10_000,
                "fetch.max.wait.ms",
                20);
        Map<TopicPartition, Long> ends = new HashMap<>();
        Map<TopicPartition, OffsetSpec> latest = new HashMap<>();
        unchecked(() -> admin.describeTopics(topics).allTopicNames().get())
                .forEach((topic, about) -> IntStream.range(0, about.partitions().size())
                        .forEach(partition -> latest.put(new TopicPartition(topic, partition), OffsetSpec.latest())));
        unchecked(() -> admin.listOffsets(latest).all().get())
                .forEach((partition, end) -> ends.put(partition, end.offset()));
        try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(ends.keySet());
            consumer.seekToBeginning(ends.keySet());
            long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(3);
            while (ends.entrySet().stream().anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
                assertThat(System.nanoTime())
                        .as("the time, with a transaction still open")
                        .isLessThan(deadline);
                consumer.poll(Duration.ofMillis(100)).forEach(sink);
            }
        }
    }

    @Override
    public void close() {
        if (admin != null) {
            admin.close(Duration.ZERO);
        }
        super.close();
    }
}
