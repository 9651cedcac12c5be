package dev.sluice.blackbox.uplink;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static dev.sluice.testing.Harness.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.client.Producer;
import dev.sluice.client.SluiceClient;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.ConsumedMessage;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.KafkaProxy;
import dev.sluice.testing.Ports;
import dev.sluice.testing.Upstream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.requests.MetadataRequest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Forwarding to Kafka over bad links, and to brokers that throttle, refuse or change their topics. */
@Expensive
class KafkaFaultsIT {
    /** Azure Event Hubs closes the connection on a larger request. */
    private static final int EVENT_HUBS_MAX_REQUEST_BYTES = 1_046_528;

    private final KafkaBroker kafka = KafkaBroker.shared();

    @Test
    void onATopicWithLogAppendTimeAHeaderKeepsTheEventTime() throws Exception {
        String topic = kafka.newTopic(1);
        kafka.configure(topic, "message.timestamp.type", "LogAppendTime");
        long eventTime = System.currentTimeMillis() - Duration.ofHours(3).toMillis();
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"))) {
            agent.send(topic + "?eventTime=" + eventTime, "v");
            agent.awaitDrained("cloud");
        }
        assertThat(kafka.read(topic)).singleElement().satisfies(arrival -> {
            assertThat(arrival.eventTime()).isGreaterThan(eventTime);
            assertThat(arrival.properties()).containsEntry("sluice-event-time", Long.toString(eventTime));
        });
    }

    /** At full length the link has 20 kbit/s and a round trip of 2 s, and the largest message takes 40 s to send. */
    @Test
    @ResourceLock(KafkaBroker.SECURE_LINK)
    void tlsAndSaslWorkOverASatelliteLinkWithDefaultSettings() throws Exception {
        String topic = kafka.newTopic(1);
        try (SimulatedLink link = kafka.secureLink(rounds(250_000, 2_500), rounds(600, 2_000));
                AgentProcess agent = AgentProcess.with(kafka.secureLinkCluster("cloud"))) {
            List<String> sent = new ArrayList<>(sendRandomValues(agent, topic, 300, 200));
            sent.addAll(sendRandomValues(agent, topic, 1, 100_000));
            agent.awaitDrained("cloud");
            assertThat(kafka.values(topic)).isEqualTo(sent);
            assertThat(agent.log()).doesNotContain("WARN");
            assertThat(link.uplinkBytes())
                    .as("bytes sent, of which 160,000 are values")
                    .isLessThan(240_000);
        }
    }

    @Test
    void aLinkThatFallsSilentTwiceRepeatsNothing() throws Exception {
        History history = new History(kafka.newTopic(3), 0);
        try (Upstream.Tunnel tunnel = kafka.tunnel(100_000, 100);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud", "request-timeout=2s"))) {
            for (int silences = 0; silences < 2; silences++) {
                long before = agent.cluster("cloud").number("accepted");
                agent.pause("cloud");
                history.send(agent, 40_000);
                agent.resume("cloud");
                eventually(() ->
                        assertThat(agent.cluster("cloud").number("delivered")).isGreaterThan(before + 2_000));
                tunnel.link.silence();
                history.send(agent, 10);
                eventually(
                        () -> assertThat(agent.cluster("cloud").text("state")).isEqualTo("offline"));
                tunnel.link.heal();
                agent.awaitDrained("cloud");
            }
            assertThat(history.check(kafka)).as("duplicates").isZero();
        }
    }

    @Test
    void aQuotaIsNoOutageAndTheStatusNamesIt() throws Exception {
        String topic = kafka.newTopic(1);
        String name = unique("throttled");
        var client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, "sluice-" + name));
        var limit = new ClientQuotaAlteration.Op("producer_byte_rate", 20_000.0);
        kafka.admin()
                .alterClientQuotas(List.of(new ClientQuotaAlteration(client, List.of(limit))))
                .all()
                .get();
        try (AgentProcess agent = new AgentProcess()) {
            agent.configure(name, kafka.cluster("cloud", "request-timeout=2s")).start();
            // The broker averages over ten seconds, so these bytes make it throttle for several request timeouts.
            List<String> sent = new ArrayList<>(sendRandomValues(agent, topic, 1, 320_000));
            eventually(() -> assertThat(agent.cluster("cloud").text("error")).contains("throttle"));
            sent.addAll(sendRandomValues(agent, topic, 10, 1_000));
            agent.awaitDrained("cloud");
            assertThat(kafka.values(topic)).isEqualTo(sent);
            assertThat(agent.log()).doesNotContain("offline", "blocked");
        }
    }

    @Test
    void aTopicThatIsMadeAnewWithFewerPartitionsGetsEachMessageOnceAndInOrder() throws Exception {
        String topic = kafka.newTopic(6);
        try (AgentProcess agent = AgentProcess.with(kafka.cluster("cloud"))) {
            new History(topic, 100).send(agent, 100);
            agent.awaitDrained("cloud");
            kafka.admin().deleteTopics(List.of(topic)).all().get();
            kafka.createTopic(topic, 4);
            eventually(() -> assertThat(
                            kafka.admin().describeTopics(List.of(topic)).allTopicNames())
                    .succeedsWithin(Duration.ofMinutes(1))
                    .matches(topics -> topics.get(topic).partitions().size() == 4));

            History history = new History(topic, 100);
            history.send(agent, 100);
            agent.awaitDrained("cloud");
            assertThat(history.check(kafka)).as("duplicates").isZero();
            assertThat(agent.log()).doesNotContain("offline");
        }
    }

    @Test
    void theStatusNamesAPortThatExpectsTlsAndOneThatRefusesConnections() throws Exception {
        try (AgentProcess agent = AgentProcess.with(
                kafka.tlsCluster("secure"), List.of("sluice.cluster.closed.servers=127.0.0.1:" + Ports.take(1)))) {
            agent.send("t", "v");
            awaitError(agent, "secure", "blocked", "expects TLS");
            awaitError(agent, "closed", "offline", "refused");
        }
    }

    @Test
    void aTopicThatIsBeingCreatedIsNeverBlocked() throws Exception {
        History history = new History(unique("automatic"), 0);
        AtomicInteger lookups = new AtomicInteger();
        // A broker that creates a topic automatically calls it unknown until the controller has finished.
        KafkaProxy.Handler createsSlowly = request -> {
            byte[] response = request.forward();
            if (looksUp(request, history.topic) && lookups.incrementAndGet() == 2) {
                kafka.createTopic(history.topic, 1);
            }
            return response;
        };
        try (KafkaProxy proxy = new KafkaProxy(kafka, createsSlowly);
                AgentProcess agent = AgentProcess.with(proxy.cluster("cloud"))) {
            history.send(agent, 10);
            agent.awaitDrained("cloud");
            assertThat(history.check(kafka)).as("duplicates").isZero();
            assertThat(agent.log()).doesNotContain("blocked");
        }
    }

    @Test
    void aBrokerThatLearnsOfATopicLateCostsNoTimestamps() throws Exception {
        String topic = kafka.newTopic(1);
        AtomicInteger refusals = new AtomicInteger(2);
        KafkaProxy.Handler learnsLate =
                request -> request.api() == ApiKeys.DESCRIBE_CONFIGS && refusals.getAndDecrement() > 0
                        ? request.refuse(Errors.UNKNOWN_TOPIC_OR_PARTITION)
                        : request.forward();
        try (KafkaProxy proxy = new KafkaProxy(kafka, learnsLate);
                AgentProcess agent = AgentProcess.with(proxy.cluster("cloud"))) {
            agent.send(
                    topic + "?eventTime="
                            + (System.currentTimeMillis() - Duration.ofDays(1).toMillis()),
                    "old");
            assertThat(agent.awaitDrained("cloud").number("retimed")).isZero();
            assertThat(refusals).hasNegativeValue();
        }
    }

    @ParameterizedTest
    @CsvSource({"zstd, gzip", "zstd gzip, none"})
    void aRefusedCodecIsReplacedAndTheLogSaysSo(String refused, String fallback) throws Exception {
        History history = new History(kafka.newTopic(1), 0);
        Set<String> accepted = ConcurrentHashMap.newKeySet();
        KafkaProxy.Handler lacksCodecs = request -> {
            List<String> codecs = request.batches().stream()
                    .map(batch -> batch.compressionType().name)
                    .toList();
            if (codecs.stream().anyMatch(refused::contains)) {
                return request.refuse(Errors.UNSUPPORTED_COMPRESSION_TYPE);
            }
            accepted.addAll(codecs);
            return request.forward();
        };
        try (KafkaProxy proxy = new KafkaProxy(kafka, lacksCodecs);
                AgentProcess agent = AgentProcess.with(proxy.cluster("cloud"))) {
            history.send(agent, 10_000);
            agent.awaitDrained("cloud");
            assertThat(history.check(kafka)).as("duplicates").isZero();
            assertThat(accepted).containsExactly(fallback);
            assertThat(agent.log().lines()).anyMatch(line -> line.contains("WARN") && line.contains(fallback));
        }
    }

    @Test
    void requestsStaySmallUnlessOneMessageIsLargeAndThenTheStatusNamesThatMessage() throws Exception {
        String topic = kafka.newTopic(8);
        History other = new History(kafka.newTopic(1), 0);
        AtomicInteger largeRequests = new AtomicInteger();
        KafkaProxy.Handler eventHubs = request -> {
            if (request.size() <= EVENT_HUBS_MAX_REQUEST_BYTES) {
                return request.forward();
            }
            largeRequests.incrementAndGet();
            return null;
        };
        try (KafkaProxy proxy = new KafkaProxy(kafka, eventHubs);
                AgentProcess agent = AgentProcess.with(proxy.cluster("cloud", "batch-size=1M"))) {
            agent.pause("cloud");
            List<String> sent = new ArrayList<>(sendRandomValues(agent, topic, 8_000, 1_000));
            sent.addAll(sendRandomValues(agent, topic, 8, 600_000));
            agent.resume("cloud");
            agent.awaitDrained("cloud");
            assertThat(largeRequests).hasValue(0);
            assertThat(kafka.values(topic).stream().sorted())
                    .isEqualTo(sent.stream().sorted().toList());

            // The topic's own limit is a little higher, so the agent has no reason to hold this message back.
            sendRandomValues(agent, topic, 1, EVENT_HUBS_MAX_REQUEST_BYTES);
            awaitError(agent, "cloud", "blocked", "position 8008");
            other.send(agent, 10);
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("pending")).isOne());
            assertThat(other.check(kafka)).as("duplicates").isZero();
        }
    }

    @Test
    void whenABrokerNamesNoRecordOfAnInvalidBatchOnlyTheBadMessagesAreDeadLetters() throws Exception {
        String topic = kafka.newTopic(1);
        List<String> values = IntStream.range(0, 1_000)
                .mapToObj(i -> (i == 0 || i == 617 ? "bad " : "good ") + i)
                .toList();
        KafkaProxy.Handler validates = request -> request.batches().stream()
                        .flatMap(batch -> StreamSupport.stream(batch.spliterator(), false))
                        .anyMatch(record ->
                                UTF_8.decode(record.value()).toString().startsWith("bad"))
                ? request.refuse(Errors.INVALID_RECORD)
                : request.forward();
        try (KafkaProxy proxy = new KafkaProxy(kafka, validates);
                AgentProcess agent = AgentProcess.with(proxy.cluster("cloud"))) {
            agent.send(topic + "?split=lines", String.join("\n", values));
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(2);
            assertThat(kafka.values(topic))
                    .isEqualTo(values.stream()
                            .filter(value -> value.startsWith("good"))
                            .toList());
        }
    }

    @Test
    void aMissingTopicIsRetriedEverMoreRarelyButAtOnceOnFlushAndResume() throws Exception {
        History history = new History(unique("mistyped"), 0);
        AtomicInteger lookups = new AtomicInteger();
        KafkaProxy.Handler countsLookups = request -> {
            lookups.addAndGet(looksUp(request, history.topic) ? 1 : 0);
            return request.forward();
        };
        try (KafkaProxy proxy = new KafkaProxy(kafka, countsLookups);
                AgentProcess agent = AgentProcess.with(proxy.cluster("cloud"))) {
            history.send(agent, 1);
            awaitError(agent, "cloud", "blocked", "does not exist");
            // Each failed attempt doubles the delay, so these bring it to its maximum without an hour of waiting. From
            // then on, the agent would not try again by itself before this test times out.
            int first = lookups.get();
            eventually(() -> {
                agent.resume("cloud");
                assertThat(lookups).hasValueGreaterThan(first + 100);
            });
            int beforeFlush = awaitUnchanged(lookups, Duration.ofSeconds(rounds(4, 60)));

            assertThat(agent.cli("flush", "--timeout", "200ms").exit()).isOne();
            eventually(() -> assertThat(lookups).hasValueGreaterThan(beforeFlush));
            awaitUnchanged(lookups, Duration.ofSeconds(2));

            kafka.createTopic(history.topic, 1);
            agent.resume("cloud");
            agent.awaitDrained("cloud");
            assertThat(history.check(kafka)).as("duplicates").isZero();
        }
    }

    /** Waits until the counter has kept one value for the whole period, and returns that value. */
    private static int awaitUnchanged(AtomicInteger counter, Duration period) {
        eventually(() -> {
            int before = counter.get();
            Thread.sleep(period.toMillis());
            assertThat(counter).hasValue(before);
        });
        return counter.get();
    }

    private static boolean looksUp(KafkaProxy.Request request, String topic) {
        return request.body instanceof MetadataRequest metadata
                && !metadata.isAllTopics()
                && metadata.topics().contains(topic);
    }

    private static void awaitError(AgentProcess agent, String cluster, String state, String cause) {
        eventually(() -> {
            Json status = agent.cluster(cluster);
            assertThat(status.text("error")).contains(cause);
            assertThat(status.text("state")).isEqualTo(state);
        });
    }

    /** Sends values that do not compress, and returns them as {@link Upstream#values} does. */
    private static List<String> sendRandomValues(AgentProcess agent, String topic, int count, int size)
            throws IOException {
        Random random = new Random(size);
        List<String> values = new ArrayList<>();
        try (SluiceClient client = agent.client();
                Producer producer = client.newProducer().topic(topic).create()) {
            while (values.size() < count) {
                byte[] value = new byte[size];
                random.nextBytes(value);
                values.add(ConsumedMessage.latin1(value));
                var unused = producer.sendAsync(value);
            }
            producer.flush();
        }
        return values;
    }
}
