package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static dev.sluice.testing.Harness.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.client.Producer;
import dev.sluice.client.SluiceClient;
import dev.sluice.message.KeyValue;
import dev.sluice.message.KeyValueEncodingType;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.ConsumedMessage;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

class KafkaIT extends ConnectorSuite {
    private final KafkaBroker kafka = KafkaBroker.shared();

    @Override
    Upstream upstream() {
        return kafka;
    }

    @Override
    List<String> codecs() {
        return List.of("none", "gzip", "snappy", "lz4", "zstd");
    }

    @Override
    String[] strongestDelivery() {
        return new String[] {"delivery=exactly-once"};
    }

    @Test
    void keysLandWhereTheJavaClientPutsThem() throws Exception {
        String direct = kafka.newTopic(7);
        String forwarded = kafka.newTopic(7);
        List<String> keys = IntStream.range(0, 200)
                .mapToObj(i -> "ключ".repeat(i % 3) + (i == 0 ? "" : i))
                .toList();
        try (var producer = new KafkaProducer<>(
                        Map.<String, Object>of("bootstrap.servers", kafka.servers()),
                        new StringSerializer(),
                        new StringSerializer());
                AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"))) {
            for (String key : keys) {
                producer.send(new ProducerRecord<>(direct, key, "v")).get();
            }
            agent.send(
                    forwarded + "/messages",
                    keys.stream()
                            .map(key -> "{\"value\":1,\"key\":\"" + key + "\"}")
                            .collect(Collectors.joining()));
            agent.awaitDrained("cloud");
        }
        assertThat(partitionsByKey(forwarded)).hasSize(200).isEqualTo(partitionsByKey(direct));
    }

    @Test
    void benchMeasuresTheDrain() throws IOException {
        String prefix = unique("scratch");
        kafka.createTopic(prefix + "-bench", 1);
        kafka.createTopic(prefix + "-alarms", 1);
        try (AgentProcess agent = AgentProcess.with()) {
            var bench = agent.cli(
                    "bench",
                    "--kafka",
                    kafka.servers(),
                    "--set",
                    "topic-template=" + prefix + "-{topic}",
                    "-n2000",
                    "--json");
            assertThat(bench.out()).as(bench.err()).contains("kafka-alarm", "kafka-exactly-once");
        }
    }

    @Test
    void headersAndKeyValuesArriveExactly() throws Exception {
        String topic = kafka.newTopic(1);
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"));
                SluiceClient client = agent.client();
                Producer producer = client.newProducer().topic(topic).create()) {
            producer.newMessage()
                    .header("h", new byte[] {-1})
                    .header("h", null)
                    .header("g", new byte[0])
                    .sequenceId(9)
                    .send();
            for (KeyValueEncodingType encoding : KeyValueEncodingType.values()) {
                producer.newMessage().value(KeyValue.of("k", "v"), encoding).send();
                agent.send(topic + "?keyValueKey=k&keyValue=" + encoding, "v");
                agent.send(
                        topic + "/messages",
                        "{\"keyValueKey\":\"k\",\"value\":\"v\",\"keyValue\":\"" + encoding + "\"}");
                agent.cli("send", topic, "v", "--key-value-key=k", "--key-value=" + encoding);
            }
            agent.awaitDrained("cloud");
        }
        List<String> headers = new ArrayList<>();
        kafka.readRecords(
                List.of(topic),
                record -> record.headers()
                        .forEach(header -> headers.add(header.key() + "=" + ConsumedMessage.latin1(header.value()))));
        assertThat(headers).startsWith("h=\u00ff", "h=null", "g=").contains("sluice-sequence-id=9");
        List<String> pairs = kafka.read(topic).stream()
                .skip(1)
                .map(arrival -> arrival.key() + "|" + arrival.value() + "|"
                        + arrival.properties().get("sluice-key-value"))
                .toList();
        assertThat(pairs.subList(0, 4)).containsOnly("null|\0\0\0\1k\0\0\0\1v|inline");
        assertThat(pairs.subList(4, 8)).containsOnly("k|v|separated");
    }

    @Test
    void aTimestampThatTheBrokerWouldRefuseOrSoonExpireIsReplacedAndKeptInAHeader() throws Exception {
        String topic = kafka.newTopic(1);
        String archive = kafka.newTopic(1);
        kafka.configure(archive, "retention.ms", "-1");
        long now = System.currentTimeMillis();
        List<Long> times = List.of(
                now - Duration.ofDays(1).toMillis(),
                0L,
                now - Duration.ofDays(21).toMillis(),
                now + Duration.ofHours(2).toMillis());
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"))) {
            for (String name : List.of(topic, archive)) {
                agent.send(
                        name + "/messages",
                        times.stream()
                                .map(time -> "{\"value\":1,\"eventTime\":" + time + "}")
                                .collect(Collectors.joining()));
            }
            assertThat(agent.awaitDrained("cloud").number("retimed")).isEqualTo(4);
        }
        List<ConsumedMessage> arrivals = kafka.read(topic);
        assertThat(arrivals.get(0).eventTime()).isEqualTo(times.get(0));
        for (int i = 1; i < 4; i++) {
            assertThat(arrivals.get(i).eventTime()).isBetween(now, System.currentTimeMillis());
            assertThat(arrivals.get(i).properties())
                    .containsEntry("sluice-event-time", times.get(i).toString());
        }
        assertThat(kafka.read(archive))
                .extracting(ConsumedMessage::eventTime)
                .startsWith(times.get(0), 0L, times.get(2));
    }

    @Test
    void anOldRecordWithAFutureTimestampDoesNotSkewTheBrokerClockEstimate() throws Exception {
        String limited = kafka.newTopic(1);
        String open = kafka.newTopic(1);
        long start = System.currentTimeMillis();
        for (String topic : List.of(limited, open)) {
            kafka.configure(topic, "message.timestamp.after.max.ms", Long.toString(Long.MAX_VALUE));
        }
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"))) {
            agent.send(limited + "?eventTime=2099-01-01T00:00:00Z", "future");
            assertThat(agent.awaitDrained("cloud").number("retimed")).isZero();
            kafka.configure(limited, "message.timestamp.after.max.ms", "3600000");
            agent.stop().start();
            agent.send(limited, "present");
            agent.send(open, "present");
            agent.awaitDrained("cloud");
        }
        for (ConsumedMessage arrival :
                List.of(kafka.read(limited).get(1), kafka.read(open).get(0))) {
            assertThat(arrival.eventTime()).isBetween(start, System.currentTimeMillis());
        }
    }

    @Test
    void aClockThatTheBrokerRefusesBlocksTheLaneAndLosesNothing() throws Exception {
        String topic = kafka.newTopic(1);
        // With no tolerance and a slow link, the broker refuses every current timestamp, as it would if the device's
        // clock were wrong.
        kafka.configure(topic, "message.timestamp.before.max.ms", "0");
        try (Upstream.Tunnel tunnel = kafka.tunnel(0, 10);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud"))) {
            agent.send(topic + "?split=lines", "a\nb\nc");
            assertBlocked(agent, "this device's clock");
            kafka.configure(topic, "message.timestamp.before.max.ms", "3600000");
            agent.awaitDrained("cloud");
            assertThat(kafka.values(topic)).containsExactly("a", "b", "c");
        }
    }

    @Test
    void keylessMessagesForACompactedTopicAreDeadLetters() throws Exception {
        String topic = kafka.newTopic(1);
        kafka.configure(topic, "cleanup.policy", "compact");
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"))) {
            agent.send(topic + "/messages", "{\"key\":1,\"value\":1} {\"value\":2} {\"key\":3,\"value\":3}");
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(1);
            assertThat(agent.get("/v1/dead-letters").text()).contains("compacted");
            assertThat(kafka.values(topic)).containsExactly("1", "3");
        }
    }

    @Test
    void withOnlyWritePermissionTheTopicsRulesAreLearnedFromRefusals() throws Exception {
        String user = scramUser(ScramMechanism.SCRAM_SHA_256);
        String topic = user + "-topic";
        kafka.createTopic(topic, 1);
        kafka.configure(topic, "cleanup.policy", "compact");
        kafka.configure(topic, "message.timestamp.before.max.ms", "600000");
        kafka.limitMessageSize(topic, 20_000);
        List<String> values =
                IntStream.range(0, 100).mapToObj(i -> noise(1_000, i)).toList();
        try (AgentProcess agent = saslAgent(user, "scram-sha-256", "request-timeout=2s")) {
            agent.send(
                    topic + "/messages",
                    "{\"key\":1,\"value\":\"a\"} {\"key\":1,\"value\":\"b\"} {\"value\":\"keyless\"} {\"key\":1,\"value\":\"c\"}");
            assertBlocked(agent, "no permission");
            kafka.allow(user, AclOperation.WRITE, ResourceType.TOPIC, user);
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(1);
            agent.send(
                    topic + "?key=k&split=lines&eventTime=" + (System.currentTimeMillis() - 1_200_000), "old\nolder");
            agent.awaitDrained("cloud");
            agent.send(topic + "?key=k&split=lines", String.join("\n", values));
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(1);
        }
        List<String> expected = new ArrayList<>(List.of("a", "b", "c", "old", "older"));
        expected.addAll(values);
        assertThat(kafka.values(topic).stream().distinct()).containsExactlyElementsOf(expected);
    }

    @Test
    void aPasswordFileIsReloadedAndNeverShown() throws Exception {
        String topic = unique("plain");
        kafka.createTopic(topic, 1);
        kafka.allow("plain", AclOperation.WRITE, ResourceType.TOPIC, "plain");
        try (AgentProcess agent =
                AgentProcess.with(kafka.saslCluster("cloud", "username=plain", "password-file=password"))) {
            Files.writeString(agent.folder.resolve("password"), "wrong-secret\n");
            agent.send(topic, "v");
            assertBlocked(agent, "the login failed");
            assertThat(agent.status() + agent.log()).doesNotContain("wrong-secret");
            Files.writeString(agent.folder.resolve("password"), "plain-secret\r\n");
            assertThat(agent.awaitDrained("cloud").number("delivered")).isEqualTo(1);
        }
    }

    @Test
    void exactlyOnceBlocksUntilItHasTheDocumentedPermissions() throws Exception {
        String user = scramUser(ScramMechanism.SCRAM_SHA_512);
        History history = new History(user + "-topic", 0);
        kafka.createTopic(history.topic, 1);
        kafka.allow(user, AclOperation.WRITE, ResourceType.TOPIC, history.topic);
        String anchor = unique("anchor") + "-topic";
        try (AgentProcess agent = saslAgent(user, "scram-sha-512", "delivery=exactly-once", "anchor-topic=" + anchor)) {
            history.send(agent, 10);
            assertBlocked(agent, anchor);
            kafka.allow(user, AclOperation.READ, ResourceType.TOPIC, anchor);
            kafka.allow(user, AclOperation.CREATE, ResourceType.TOPIC, anchor);
            assertBlocked(agent, "refuses transactions");
            kafka.allow(user, AclOperation.WRITE, ResourceType.TRANSACTIONAL_ID, "sluice-edge-");
            assertBlocked(agent, "group");
            assertThat(agent.cluster("cloud").number("delivered")).isZero();
            kafka.allow(user, AclOperation.READ, ResourceType.GROUP, "sluice-edge-");
            agent.awaitDrained("cloud");
            agent.kill().start();
            history.send(agent, 10);
            agent.awaitDrained("cloud");

            // After a rename, the agent has no permission for its old transactional id, and must not need it.
            kafka.allow(user, AclOperation.WRITE, ResourceType.TRANSACTIONAL_ID, "sluice-renamed-");
            kafka.allow(user, AclOperation.READ, ResourceType.GROUP, "sluice-renamed-");
            kafka.admin()
                    .deleteAcls(List.of(new AclBindingFilter(
                            new ResourcePatternFilter(ResourceType.ANY, "sluice-edge-", PatternType.PREFIXED),
                            AccessControlEntryFilter.ANY)))
                    .all()
                    .get();
            Path file = agent.stop().folder.resolve("application.properties");
            Files.writeString(file, Files.readString(file).replace("name=edge", "name=renamed"));
            history.send(agent.start(), 10);
            agent.awaitDrained("cloud");
            assertThat(history.check(kafka)).isZero();
        }
    }

    @Test
    void aLostLinkIsNotReportedAsAMissingTopic() throws Exception {
        History history = new History(kafka.newTopic(1), 0);
        try (Upstream.Tunnel tunnel = kafka.tunnel(0, 0);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud"))) {
            history.send(agent, 10);
            agent.awaitDrained("cloud");
            tunnel.link.cut();
            eventually(() -> {
                history.send(agent, 1);
                assertThat(agent.cluster("cloud").text("state")).isEqualTo("offline");
            });
            tunnel.link.heal();
            agent.awaitDrained("cloud");
            history.check(kafka);
            assertThat(agent.log()).doesNotContain("blocked");
        }
    }

    @Test
    void exactlyOnceServesAThousandTopicsAcrossAKill() throws Exception {
        String stem = unique("many");
        List<String> topics = IntStream.range(0, rounds(100, 1_000))
                .mapToObj(i -> stem + "-" + i)
                .toList();
        kafka.admin()
                .createTopics(topics.stream()
                        .map(topic -> new NewTopic(topic, 1, (short) 1))
                        .toList())
                .all()
                .get();
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud", "delivery=exactly-once"))) {
            agent.post("/v1/clusters/cloud/pause", "");
            topics.forEach(topic -> agent.send(topic + "?split=lines", "1\n2\n3"));
            agent.post("/v1/clusters/cloud/resume", "");
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("delivered")).isPositive());
            agent.kill().start().awaitDrained("cloud");
        }
        Map<String, String> arrived = new HashMap<>();
        kafka.readRecords(
                topics, record -> arrived.merge(record.topic(), new String(record.value(), UTF_8), String::concat));
        assertThat(arrived)
                .hasSameSizeAs(topics)
                .allSatisfy((topic, values) -> assertThat(values).isEqualTo("123"));
    }

    @Test
    void whenTheStoredCursorHasExpiredOneTransactionAtMostRepeats() throws Exception {
        History history = new History(kafka.newTopic(1), 0);
        String name = unique("expiring");
        try (AgentProcess agent = new AgentProcess()) {
            agent.configure(name, kafka.cluster("cloud", "delivery=exactly-once", "window=64K"))
                    .start();
            history.send(agent, 20_000);
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("delivered")).isGreaterThan(1_000));
            agent.kill();
            List<String> groups = kafka.admin().listGroups().all().get().stream()
                    .map(GroupListing::groupId)
                    .filter(id -> id.startsWith("sluice-" + name + "-"))
                    .toList();
            assertThat(groups).hasSize(1);
            kafka.admin().fenceProducers(groups).all().get();
            eventually(() ->
                    assertThat(kafka.admin().deleteConsumerGroups(groups).all()).succeedsWithin(Duration.ofMinutes(1)));
            agent.start().awaitDrained("cloud");
            assertThat(history.check(kafka))
                    .as("duplicates, of which a window holds 600")
                    .isLessThan(900);
        }
    }

    @Test
    void exactlyOnceGoesOnPastADeadLetter() throws Exception {
        String topic = kafka.newTopic(1);
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud", "delivery=exactly-once"))) {
            agent.send(topic + "?split=lines", "a\nb\n" + noise(2_000_000, 1) + "\nc");
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(1);
            assertThat(kafka.values(topic)).containsExactly("a", "b", "c");
        }
    }

    @Test
    void weakerAcksAndOtherClientSettingsWork() throws Exception {
        History one = new History(kafka.newTopic(2), 5);
        History zero = new History(kafka.newTopic(2), 5);
        try (AgentProcess agent = AgentProcess.with(
                kafka.cluster("one", "acks=1", "client.\"linger.ms\"=1", "key-hash=crc32"),
                kafka.cluster("zero", "acks=0", "key-hash=fnv1a"),
                List.of(
                        "sluice.topic." + one.topic + ".clusters=one",
                        "sluice.topic." + zero.topic + ".clusters=zero"))) {
            one.send(agent, 2_000);
            zero.send(agent, 2_000);
            agent.awaitDrained("one");
            agent.awaitDrained("zero");
            eventually(() -> assertThat(one.check(kafka) + zero.check(kafka)).isZero());
        }
    }

    private String scramUser(ScramMechanism mechanism) throws Exception {
        String user = unique("user");
        kafka.admin()
                .alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(
                        user, new ScramCredentialInfo(mechanism, 4096), KafkaBroker.PASSWORD)))
                .all()
                .get();
        return user;
    }

    private AgentProcess saslAgent(String user, String mechanism, String... more) {
        List<String> settings = new ArrayList<>(List.of(
                "username=" + user,
                "password=" + KafkaBroker.PASSWORD.replace("\\", "\\\\"),
                "sasl-mechanism=" + mechanism));
        settings.addAll(List.of(more));
        return AgentProcess.with(kafka.saslCluster("cloud", settings.toArray(String[]::new)));
    }
}
