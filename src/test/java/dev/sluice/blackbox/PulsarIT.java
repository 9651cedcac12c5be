package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.History;
import dev.sluice.testing.KeyPairs;
import dev.sluice.testing.PulsarBroker;
import dev.sluice.testing.RandomMessage;
import dev.sluice.testing.Upstream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.HashingScheme;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.SubscriptionInitialPosition;
import org.apache.pulsar.client.api.SubscriptionType;
import org.apache.pulsar.client.impl.MessageImpl;
import org.apache.pulsar.common.schema.KeyValue;
import org.apache.pulsar.common.schema.KeyValueEncodingType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class PulsarIT extends ConnectorSuite {
    private final PulsarBroker pulsar = PulsarBroker.shared();

    @Override
    Upstream upstream() {
        return pulsar;
    }

    @Override
    List<String> codecs() {
        return List.of("none", "zlib", "snappy", "lz4", "zstd");
    }

    @ParameterizedTest
    @CsvSource({"java-string,JavaStringHash", "murmur3,Murmur3_32Hash"})
    void keysLandWhereTheStockProducerPutsThem(String setting, HashingScheme scheme) throws Exception {
        String direct = pulsar.newTopic(5);
        String forwarded = pulsar.newTopic(5);
        try (Producer<byte[]> producer = pulsar.client()
                        .newProducer()
                        .topic(direct)
                        .hashingScheme(scheme)
                        .enableBatching(false)
                        .create();
                AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud", "key-hash=" + setting))) {
            for (int i = 0; i < 30; i++) {
                producer.newMessage().key("ключ" + i).value(new byte[1]).send();
                producer.newMessage()
                        .keyBytes(new byte[] {-1, (byte) i})
                        .value(new byte[1])
                        .send();
                agent.send(forwarded + "/messages", "{\"value\":1,\"key\":\"ключ" + i + "\"}");
                agent.send(forwarded + "?key=%FF%" + "%02X".formatted(i), "1");
            }
            agent.awaitDrained("cloud");
        }
        assertThat(partitionsByKey(forwarded)).hasSize(60).isEqualTo(partitionsByKey(direct));
    }

    @ParameterizedTest
    @EnumSource
    void aStockConsumerReadsKeyValuesWithItsSchema(KeyValueEncodingType encoding) throws Exception {
        String early = pulsar.newTopic(1);
        String late = pulsar.newTopic(2);
        try (Consumer<KeyValue<String, String>> before =
                        subscribe(early, Schema.KeyValue(Schema.STRING, Schema.STRING, encoding));
                AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud"))) {
            agent.send(early + "?keyValueKey=k&keyValue=" + encoding, "v");
            agent.send(late + "?keyValueKey=k&keyValue=" + encoding, "v");
            agent.awaitDrained("cloud");
            assertThat(before.receive(1, TimeUnit.MINUTES).getValue()).isEqualTo(new KeyValue<>("k", "v"));
        }
        try (Consumer<KeyValue<byte[], byte[]>> after =
                subscribe(late, Schema.KeyValue(Schema.BYTES, Schema.BYTES, encoding))) {
            KeyValue<byte[], byte[]> pair = after.receive(1, TimeUnit.MINUTES).getValue();
            assertThat(new String(pair.getKey(), UTF_8) + new String(pair.getValue(), UTF_8))
                    .isEqualTo("kv");
        }
    }

    @Test
    void aTaggedMessageIsNeverReplicatedBeyondItsTagsWhateverItIsBatchedWith() throws Exception {
        String topic = pulsar.newTopic(1);
        Map<String, List<String>> expected = Map.of(
                "", List.of(), "hq", List.of("__local__"), "hq,eu", List.of("eu"), "us,hq,eu", List.of("us", "eu"));
        List<String> tags = IntStream.range(0, 200)
                .mapToObj(i -> List.of("", "hq", "hq,eu", "us,hq,eu").get(i * i / 7 % 4))
                .toList();
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("hq", "reaches=eu,us"))) {
            assertThat(agent.post("/v1/topics/" + topic + "?clusters=eu", "v").text())
                    .contains("reached through hq");
            agent.send(
                    topic + "/messages",
                    tags.stream()
                            .map(tag -> "{\"value\":\"" + tag + "\",\"clusters\":\"" + tag + "\"}")
                            .collect(Collectors.joining()));
            agent.awaitDrained("hq");
        }
        // A consumed message carries the replication list of its batch, which is the list that the broker's replicator
        // uses.
        List<List<String>> lists = new ArrayList<>();
        pulsar.readMessages(topic, message -> lists.add(List.copyOf(((MessageImpl<?>) message).getReplicateTo())));
        assertThat(lists).isEqualTo(tags.stream().map(expected::get).toList());
    }

    @Test
    void keySharedConsumersGetEachOrderingKeyOnOneConsumer() throws Exception {
        String topic = pulsar.newTopic(1);
        Map<String, Set<Integer>> consumersByKey = new HashMap<>();
        try (Consumer<byte[]> first = keyShared(topic);
                Consumer<byte[]> second = keyShared(topic);
                AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud"))) {
            agent.send(
                    topic + "/messages",
                    IntStream.range(0, 600)
                            .mapToObj(i -> "{\"value\":1,\"orderingKey\":\"o" + i / 3 % 40 + "\"}")
                            .collect(Collectors.joining()));
            int[] received = {0};
            eventually(() -> {
                for (int i = 0; i < 2; i++) {
                    Consumer<byte[]> consumer = i == 0 ? first : second;
                    for (Message<byte[]> message;
                            (message = consumer.receive(10, TimeUnit.MILLISECONDS)) != null;
                            received[0]++) {
                        consumersByKey
                                .computeIfAbsent(new String(message.getOrderingKey(), UTF_8), key -> new HashSet<>())
                                .add(i);
                        consumer.acknowledge(message);
                    }
                }
                assertThat(received[0]).isEqualTo(600);
            });
        }
        assertThat(consumersByKey.values()).hasSize(40).containsOnly(Set.of(0), Set.of(1));
    }

    @Test
    void aResendKeepsItsPartitionAfterPartitionsAreAddedAndTheBatchSizeChanges() throws Exception {
        History history = new History(pulsar.newTopic(2), 0);
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud", "window=64K"));
                AgentProcess backup = new AgentProcess().configure(pulsar.cluster("cloud", "batch-size=7K"))) {
            history.send(agent, 1);
            agent.awaitDrained("cloud");
            agent.post("/v1/clusters/cloud/pause", "");
            history.send(agent, 20_000);
            // The backup simulates an agent that crashed before it could save any cursor.
            agent.stop().copyStoreTo(backup);
            agent.start().post("/v1/clusters/cloud/resume", "");
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("delivered")).isGreaterThan(100));
            agent.kill();
            pulsar.increasePartitions(history.topic, 3);

            backup.start().post("/v1/clusters/cloud/resume", "");
            backup.awaitDrained("cloud");
            history.send(backup, 30);
            backup.awaitDrained("cloud");
            assertThat(history.check(pulsar)).isZero();
            assertThat(pulsar.read(history.topic).stream().filter(arrival -> arrival.partition() == 2))
                    .hasSize(10);
        }
    }

    @Test
    void withoutBrokerDeduplicationAtMostOneWindowIsDuplicated() throws Exception {
        History history = new History(pulsar.newTopic(1), 0);
        pulsar.topicAdmin("POST", history.topic, "/deduplicationEnabled", "false");
        try (Upstream.Tunnel tunnel = pulsar.tunnel(0, 20);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud", "window=64K"))) {
            history.send(agent, 20_000);
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("delivered")).isGreaterThan(2_000));
            agent.kill().start().awaitDrained("cloud");
            assertThat(history.check(pulsar))
                    .as("duplicates, of which a window holds 600")
                    .isLessThan(900);
        }
    }

    @Test
    void aBatchThatCompressesWorseThanThoseBeforeItIsNotOvertaken() throws Exception {
        String topic = pulsar.newTopic(1);
        pulsar.limitMessageSize(topic, 10_000);
        List<String> values = IntStream.range(0, 1_500)
                .mapToObj(i -> i / 100 == 10 ? noise(400, i) : i + "x".repeat(400))
                .toList();
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud", "batch-size=32K", "request-timeout=2s"))) {
            agent.send(topic + "?split=lines", String.join("\n", values));
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isZero();
            assertThat(pulsar.values(topic)).isEqualTo(values);
        }
    }

    @Test
    void sizeLimitsAreLearnedSeparatelyForEachTopic() throws Exception {
        String roomy = pulsar.newTopic(1);
        String tight = pulsar.newTopic(1);
        pulsar.limitMessageSize(tight, 20_000);
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud", "compression=none"))) {
            deliver(agent, roomy, noise(200_000, 1));
            deliver(agent, roomy, noise(100_000, 2));
            deliver(agent, tight, "first");
            agent.send(
                    tight + "/messages",
                    "{\"orderingKey\":1,\"value\":\"" + noise(50_000, 3) + "\"} {\"value\":\"behind\"}");
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isOne();
            assertThat(pulsar.values(tight)).containsExactly("first", "behind");
        }
    }

    @Test
    void aNamespaceThatRequiresEncryptionTakesKeyValuesAndPassesTheCheck() throws Exception {
        String namespace = "public/" + unique("sealed");
        pulsar.admin("PUT", "namespaces/" + namespace, "{\"encryption_required\":true}");
        pulsar.admin("PUT", "persistent/" + namespace + "/t", "");
        List<String> cluster = pulsar.cluster(
                "cloud",
                "topic-template=" + namespace + "/{topic}",
                "encryption-keys=hq=" + KeyPairs.generate("RSA").publicKey());
        try (AgentProcess agent = AgentProcess.with(cluster, List.of("sluice.topic.t.clusters=cloud"))) {
            agent.send("t?keyValueKey=k&keyValue=inline", "v");
            assertThat(agent.awaitDrained("cloud").number("delivered")).isOne();
            assertThat(agent.cli("check").out()).contains("/t can be written");
        }
    }

    @Test
    void onlyTheMessageWithOversizedPropertiesBecomesADeadLetter() throws Exception {
        String topic = pulsar.newTopic(1);
        pulsar.limitMessageSize(topic, 4_000);
        String first = "x".repeat(3_000);
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud", "compression=none"))) {
            agent.send(
                    topic + "/messages",
                    "{\"value\":\"%s\"} {\"value\":1,\"properties\":{\"p\":\"%s\"}} {\"value\":\"behind\"}"
                            .formatted(first, "y".repeat(5_000)));
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isOne();
            assertThat(pulsar.values(topic)).containsExactly(first, "behind");
        }
    }

    @Test
    void aMessageThatFitsOnlyOnceCompressedIsDelivered() throws Exception {
        String topic = pulsar.newTopic(1);
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud"))) {
            agent.send(topic + "?split=lines", "before\n" + "x".repeat(6_000_000) + "\nafter");
            agent.awaitDrained("cloud");
            assertThat(pulsar.values(topic)).extracting(String::length).containsExactly(6, 6_000_000, 5);
        }
    }

    @Test
    void lanesThatShareAnUpstreamTopicHaveSeparateSequenceIds() throws Exception {
        String topic = pulsar.newTopic(1);
        try (AgentProcess agent = AgentProcess.with(
                pulsar.cluster("cloud", "topic-template=" + topic),
                pulsar.cluster("twin", "topic-template=" + topic))) {
            agent.send("a?split=lines", "a\na");
            agent.awaitDrained("cloud");
            agent.awaitDrained("twin");
            agent.send("b", "b");
            agent.awaitDrained("cloud");
            agent.awaitDrained("twin");
            assertThat(pulsar.values(topic)).containsExactly("a", "a", "a", "a", "b", "b");
        }
    }

    @Test
    void aMessageRefusedByALoweredSizeLimitIsNotTakenAsStored() throws Exception {
        String topic = pulsar.newTopic(1);
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud"))) {
            deliver(agent, topic, noise(60_000, 1));
            pulsar.limitMessageSize(topic, 20_000);
            Thread.sleep(1_000);
            agent.send(
                    topic + "/messages",
                    "{\"orderingKey\":1,\"value\":\"" + noise(50_000, 2) + "\"} {\"value\":\"behind\"}");
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(1);
            assertThat(pulsar.values(topic)).contains("behind");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aLoweredSizeLimitLosesNothingEvenIfTheRefusalNeverArrives(boolean isRaisedAgain) throws Exception {
        String topic = pulsar.newTopic(1);
        String pair = "{\"orderingKey\":1,\"value\":\"%s\"} {\"value\":\"%s\"}";
        try (Upstream.Tunnel tunnel = pulsar.tunnel(0, 1_000);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud", "compression=none"))) {
            // The first rounds widen the dispatcher's window, and show that the broker accepts the size and
            // de-duplicates.
            for (int round = 0; round < 3; round++) {
                agent.send(topic + "/messages", pair.formatted(noise(60_000, round), "before"));
                agent.awaitDrained("cloud");
            }
            assertThat(pulsar.storedEntries(topic))
                    .as("the batches, and no fence")
                    .isEqualTo(6);
            pulsar.limitMessageSize(topic, 20_000);
            Thread.sleep(1_000);
            long sent = tunnel.link.uplinkBytes();
            String refused = noise(50_000, 3);
            agent.send(topic + "/messages", pair.formatted(refused, "behind"));
            eventually(() -> assertThat(tunnel.link.uplinkBytes()).isGreaterThan(sent + 50_000));
            // The entries are still on their way to the broker, and the refusal needs a whole round trip.
            agent.kill().configure(pulsar.cluster("cloud", "compression=none"));
            Thread.sleep(1_000);
            assertThat(pulsar.storedEntries(topic))
                    .as("the batches, and a fence")
                    .isEqualTo(7);
            if (isRaisedAgain) {
                pulsar.limitMessageSize(topic, 100_000);
                Thread.sleep(1_000);
            }
            assertThat(agent.start().awaitDrained("cloud").number("deadLetters"))
                    .isEqualTo(isRaisedAgain ? 0 : 1);
            assertThat(pulsar.values(topic).stream().skip(6))
                    .isEqualTo(isRaisedAgain ? List.of(refused, "behind") : List.of("behind"));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aHealthyTopicStoresNoFence(boolean deduplicates) throws Exception {
        String topic = pulsar.newTopic(1);
        pulsar.topicAdmin("POST", topic, "/deduplicationEnabled", Boolean.toString(deduplicates));
        try (Upstream.Tunnel tunnel = pulsar.tunnel(0, 20);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud"))) {
            // Each ordering key starts a batch.
            agent.send(
                    topic + "/messages",
                    IntStream.range(0, 300)
                            .mapToObj("{\"orderingKey\":%d,\"value\":1}"::formatted)
                            .collect(Collectors.joining()));
            agent.awaitDrained("cloud");
            assertThat(pulsar.storedEntries(topic)).isEqualTo(300);
        }
    }

    @Test
    void aTopicCreatedAnewWithFewerPartitionsGetsEachMessageOnce() throws Exception {
        String topic = pulsar.newTopic(6);
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud"))) {
            new History(topic, 20).send(agent, 100);
            agent.awaitDrained("cloud");
            pulsar.topicAdmin("DELETE", topic, "/partitions?force=true", "");
            pulsar.createTopic(topic, 2);
            History history = new History(topic, 20);
            history.send(agent, 100);
            agent.awaitDrained("cloud");
            assertThat(history.check(pulsar)).isZero();
            assertThat(agent.log()).doesNotContain("WARN");
        }
    }

    @Test
    void topicsThatAreCreatedOnUseOrUnloadedAreNeverBlocked() throws Exception {
        String namespace = "public/" + unique("auto");
        pulsar.admin("PUT", "namespaces/" + namespace, "{}");
        pulsar.admin(
                "POST",
                "namespaces/" + namespace + "/autoTopicCreation",
                "{\"allowAutoTopicCreation\":true,\"topicType\":\"partitioned\",\"defaultNumPartitions\":2}");
        try (AgentProcess agent =
                AgentProcess.with(pulsar.cluster("cloud", "topic-template=" + namespace + "/{topic}"))) {
            for (int round = 0; round < 2; round++) {
                for (int i = 0; i < 3; i++) {
                    agent.send("t" + i + "?split=lines", "a\nb");
                }
                agent.awaitDrained("cloud");
                pulsar.admin("PUT", "namespaces/" + namespace + "/unload", "");
            }
            assertThat(pulsar.values(namespace + "/t2")).containsExactly("a", "a", "b", "b");
            assertThat(agent.log()).doesNotContain("WARN");
        }
    }

    @Test
    void aRateLimitIsNamedAsTheCauseAndRepeatsNothing() throws Exception {
        History history = new History(pulsar.newTopic(1), 0);
        pulsar.topicAdmin("POST", history.topic, "/deduplicationEnabled", "false");
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud", "request-timeout=3s"))) {
            history.send(agent, 1);
            agent.awaitDrained("cloud");
            pulsar.topicAdmin("POST", history.topic, "/publishRate", "{\"publishThrottlingRateInMsg\":10}");
            eventually(() -> {
                if (agent.cluster("cloud").number("pending") == 0) {
                    history.send(agent, 70);
                }
                assertThat(agent.cluster("cloud").toString()).contains("throttles");
            });
            assertThat(agent.cluster("cloud").text("state")).isEqualTo("connected");
            agent.awaitDrained("cloud");
            assertThat(history.check(pulsar)).isZero();
            assertThat(agent.log()).doesNotContain("offline");
        }
    }

    @Test
    void aBacklogQuotaIsNamedAsTheCauseAndHoldsUpNoOtherTopic() throws Exception {
        String full = pulsar.newTopic(1);
        String other = pulsar.newTopic(1);
        pulsar.topicAdmin("PUT", full, "/subscription/idle", "");
        try (Producer<byte[]> producer =
                pulsar.client().newProducer().topic(full).create()) {
            producer.send(new byte[10_000]);
        }
        pulsar.topicAdmin(
                "POST",
                full,
                "/backlogQuota",
                "{\"limitSize\":1000,\"limitTime\":-1,\"policy\":\"producer_request_hold\"}");
        eventually(() -> assertThat(pulsar.topicAdmin("GET", full, "/backlogQuotaMap", ""))
                .contains("1000"));
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud"))) {
            // The broker sometimes admits a producer despite the quota, and disconnects it at its next check.
            eventually(() -> {
                if (agent.cluster("cloud").number("pending") == 0) {
                    agent.send(full, "waits");
                }
                assertThat(agent.cluster("cloud").toString()).contains("backlog quota");
            });
            assertBlocked(agent, "backlog quota");
            agent.send(other, "flows");
            eventually(() -> assertThat(pulsar.values(other)).containsExactly("flows"));
            long accepted = agent.cluster("cloud").number("accepted");
            pulsar.topicAdmin("DELETE", full, "/backlogQuota", "");
            assertThat(agent.awaitDrained("cloud").number("delivered")).isEqualTo(accepted);
        }
    }

    @Test
    void aTlsPortWithoutTlsIsNamedAsTheCause() throws Exception {
        List<String> settings = pulsar.tlsCluster("cloud").stream()
                .map(setting -> setting.replace("+ssl", ""))
                .toList();
        try (AgentProcess agent = AgentProcess.with(settings)) {
            agent.send("t", "v");
            eventually(() -> assertThat(agent.cluster("cloud").text("error")).contains("expects TLS", "pulsar+ssl://"));
        }
    }

    @Test
    void forwardingMirrorsAndReportsWorkWithTlsOverASlowAndLongLink() throws Exception {
        History history = new History(pulsar.newTopic(1), 5);
        String reports = pulsar.newTopic(1);
        String mirrored = pulsar.newTopic(1);
        try (Producer<byte[]> producer =
                pulsar.client().newProducer().topic(mirrored).create()) {
            producer.newMessage().key("k").value("v".getBytes(UTF_8)).send();
        }
        Certificates.Identity identity = Certificates.TRUSTED.issue("edge");
        try (SimulatedLink link = pulsar.tlsLink(2_500, 2_000);
                AgentProcess agent = AgentProcess.with(
                        pulsar.tlsLinkCluster(
                                "cloud",
                                "status-topic=" + reports,
                                "tls-ca-file=" + Certificates.TRUSTED.authority,
                                "tls-certificate-file=" + identity.certificate(),
                                "tls-key-file=" + identity.key()),
                        List.of("sluice.table.m.cluster=cloud", "sluice.table.m.topic=" + mirrored))) {
            history.send(agent, 500);
            agent.awaitDrained("cloud");
            eventually(() -> assertThat(agent.get("/v1/tables/m/keys/k").text()).isEqualTo("v"));
            eventually(() -> assertThat(pulsar.values(reports)).isNotEmpty());
            assertThat(history.check(pulsar)).isZero();
            assertThat(agent.log()).doesNotContain("WARN");
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("wireBytes")).isEqualTo(link.uplinkBytes()));
        }
    }

    @Test
    void aStockConsumerReadsWhatTheStockProducerWouldHaveWritten() throws Exception {
        long seed = 1;
        List<RandomMessage> messages = RandomMessage.list(new Random(seed), 400);
        String topic = unique("same");
        List<String> settings = new ArrayList<>();
        for (String codec : codecs()) {
            pulsar.createTopic(topic + "-" + codec, 3);
            settings.addAll(pulsar.cluster(
                    "c-" + codec, "compression=" + codec, "topic-template={topic}-" + codec, "batch-size=8K"));
        }
        String direct = pulsar.newTopic(3);
        try (AgentProcess agent = AgentProcess.with(settings)) {
            agent.send(
                    topic + "/messages",
                    messages.stream().map(RandomMessage::toJson).collect(Collectors.joining("\n")));
            agent.awaitDrained("c-none");
            String idPrefix = pulsar.read(topic + "-none").get(0).id().substring(0, 17);
            RandomMessage.sendWithStockProducer(pulsar.client(), direct, messages, idPrefix);
            List<String> expected = describeMessages(direct);
            assertThat(expected).hasSize(messages.size());
            for (String codec : codecs()) {
                agent.awaitDrained("c-" + codec);
                assertThat(describeMessages(topic + "-" + codec))
                        .as("%s with seed %d", codec, seed)
                        .isEqualTo(expected);
            }
        }
    }

    private List<String> describeMessages(String topic) {
        List<String> descriptions = new ArrayList<>();
        pulsar.readMessages(topic, message -> descriptions.add(RandomMessage.describe(message)));
        return descriptions;
    }

    @Test
    void aTokenFileIsReloadedAndItsRoleNeedsPermissionToProduce() throws Exception {
        String topic = pulsar.newTopic(1);
        String role = unique("role");
        try (AgentProcess agent = AgentProcess.with(pulsar.cluster("cloud", "token-file=token"))) {
            Files.writeString(agent.folder.resolve("token"), PulsarBroker.token(role) + "x");
            agent.send(topic, "v");
            assertBlocked(agent, "the login failed");
            Files.writeString(agent.folder.resolve("token"), PulsarBroker.token(role) + "\n");
            assertBlocked(agent, "no permission");
            pulsar.topicAdmin("POST", topic, "/permissions/" + role, "[\"produce\"]");
            assertThat(agent.awaitDrained("cloud").number("delivered")).isEqualTo(1);
            assertThat(agent.log()).doesNotContain(PulsarBroker.token(role));
        }
    }

    private <T> Consumer<T> subscribe(String topic, Schema<T> schema) throws Exception {
        return pulsar.client()
                .newConsumer(schema)
                .topic(topic)
                .subscriptionName("s")
                .subscriptionInitialPosition(SubscriptionInitialPosition.Earliest)
                .subscribe();
    }

    private Consumer<byte[]> keyShared(String topic) throws Exception {
        return pulsar.client()
                .newConsumer()
                .topic(topic)
                .subscriptionName("s")
                .subscriptionType(SubscriptionType.Key_Shared)
                .subscribe();
    }
}
