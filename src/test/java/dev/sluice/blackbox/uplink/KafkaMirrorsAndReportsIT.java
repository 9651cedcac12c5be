package dev.sluice.blackbox.uplink;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static dev.sluice.testing.Harness.unique;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bench.SimulatedLink;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.KafkaCluster;
import dev.sluice.testing.KafkaProxy;
import dev.sluice.testing.Upstream;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** Mirrors, status reports and the check, on difficult links and brokers. Most tests mirror the agent's own reports. */
@Expensive
class KafkaMirrorsAndReportsIT {
    /** After this many refusals, a retry that nobody has asked for would come later than a test waits. */
    private static final int REFUSALS = 15;

    private final KafkaBroker kafka = KafkaBroker.shared();

    @Test
    @ResourceLock(KafkaBroker.SECURE_LINK)
    void allWorkOverASatelliteLinkWithTlsAndSaslAndTheDefaultTimeout() throws Exception {
        String topic = kafka.newTopic(2);
        SimulatedLink link = kafka.secureLink(rounds(250_000, 2_500), rounds(800, 2_000));
        try (link;
                AgentProcess agent =
                        AgentProcess.with(kafka.secureLinkCluster("cloud"), reportsAndMirror(topic, topic, "1m"))) {
            AgentProcess.CommandResult check = agent.cli("check");

            assertThat(check.exit()).as(check.out()).isZero();
            awaitMirroredReport(agent);
            assertThat(agent.log()).doesNotContain("WARN");
        }
    }

    @Test
    void aTlsPortWithoutTlsIsNamed() throws Exception {
        try (AgentProcess agent =
                AgentProcess.with(kafka.tlsCluster("cloud"), reportsAndMirror("fleet", "fleet", "1m"))) {
            String cause = "expects TLS; set sluice.cluster.cloud.tls=true";

            eventually(
                    () -> assertThat(agent.cluster("cloud").text("reportError")).contains(cause));
            eventually(() -> assertThat(table(agent).text("error")).contains(cause));
        }
    }

    @Test
    void afterRefusalsEachCommandCausesAnAttemptAtOnce() throws Exception {
        AtomicInteger reports = new AtomicInteger();
        AtomicInteger mirrors = new AtomicInteger();
        KafkaProxy.Handler refuse = request -> {
            if (request.body instanceof MetadataRequest metadata) {
                (metadata.topics().contains("fleet") ? reports : mirrors).incrementAndGet();
                return request.refuse(Errors.TOPIC_AUTHORIZATION_FAILED);
            }
            return request.forward();
        };
        try (KafkaProxy proxy = new KafkaProxy(kafka, refuse);
                AgentProcess agent =
                        AgentProcess.with(proxy.cluster("cloud"), reportsAndMirror("fleet", "prices", "100ms"))) {
            for (int i = 0; i < REFUSALS; i++) {
                assertAttempt(() -> agent.post("/v1/flush", ""), reports, mirrors);
            }
            assertAttempt(() -> agent.post("/v1/clusters/cloud/resume", ""), reports, mirrors);
            assertAttempt(() -> agent.post("/v1/tables/m/refresh?timeout=100ms", ""), mirrors);
            assertThat(agent.cluster("cloud").text("reportError")).startsWith("no permission");
            assertThat(table(agent).text("error")).startsWith("no permission");

            int attempts = reports.get() + mirrors.get();
            long uptime = agent.status().number("uptimeMillis");
            eventually(() -> assertThat(agent.status().number("uptimeMillis")).isGreaterThan(uptime + 6_000));
            assertThat(reports.get() + mirrors.get())
                    .as("attempts that nobody asked for")
                    .isLessThanOrEqualTo(attempts + 2);
        }
    }

    @Test
    void aMirrorThatMayNotFetchIsNeverLive() throws Exception {
        String topic = unique("described") + "-only";
        kafka.createTopic(topic, 1);
        kafka.allow("plain", AclOperation.DESCRIBE, ResourceType.TOPIC, topic);
        try (AgentProcess agent = AgentProcess.with(
                kafka.saslCluster("cloud", "username=plain", "password=plain-secret"), mirror(topic))) {
            eventually(() -> assertThat(table(agent).text("error")).startsWith("no permission"));
            assertThat(agent.log()).doesNotContain("is live");
        }
    }

    @Test
    void reportsFallBackToGzipAndAMirrorOutlastsAClosedConnection() throws Exception {
        String topic = kafka.newTopic(1);
        AtomicInteger fetches = new AtomicInteger();
        KafkaProxy.Handler handler = request -> {
            if (request.batches().stream().anyMatch(batch -> batch.compressionType() == CompressionType.ZSTD)) {
                return request.refuse(Errors.UNSUPPORTED_COMPRESSION_TYPE);
            }
            return request.api() == ApiKeys.FETCH && fetches.incrementAndGet() % 3 == 0 ? null : request.forward();
        };
        try (KafkaProxy proxy = new KafkaProxy(kafka, handler);
                AgentProcess agent = AgentProcess.with(
                        proxy.cluster("cloud", "client.linger.ms=5"), reportsAndMirror(topic, topic, "200ms"))) {
            eventually(() -> assertThat(fetches).hasValueGreaterThan(7));
            awaitMirroredReport(agent);

            assertThat(agent.log())
                    .containsOnlyOnce("refuses zstd")
                    .containsOnlyOnce("have no effect: linger.ms")
                    .doesNotContain("cannot be published", "not kept up to date");
        }
    }

    @Test
    void everyByteIsCountedInBothDirectionsAndAcrossARestart() throws Exception {
        String topic = kafka.newTopic(1);
        String forwarded = kafka.newTopic(1);
        try (Upstream.Tunnel tunnel = kafka.tunnel(0, 0);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud"), reportsAndMirror(topic, topic, "1h"))) {
            agent.send(forwarded, "v");
            agent.awaitDrained("cloud");
            awaitMirroredReport(agent);
            agent.post("/v1/clusters/cloud/pause", "");
            eventually(() -> assertThat(table(agent).text("error")).contains("paused"));
            eventually(() -> assertCounts(agent, tunnel.link));

            assertCounts(agent.stop().start(), tunnel.link);
        }
    }

    @Test
    void aMirrorAndReportsFollowLeadersWithoutAFailure() throws Exception {
        try (KafkaCluster cluster = new KafkaCluster()) {
            String topic = cluster.newTopic(2);
            cluster.awaitAllReplicasInSync();
            try (AgentProcess agent = AgentProcess.with(
                    cluster.cluster("cloud", "request-timeout=20s"), reportsAndMirror(topic, topic, "200ms"))) {
                for (int move = 0; move < 2; move++) {
                    awaitMirroredReport(agent);
                    cluster.moveLeaders();
                    long movedAt = System.currentTimeMillis();
                    eventually(() -> assertThat(
                                    agent.get("/v1/tables/m/keys/edge").json().number("time"))
                            .isGreaterThan(movedAt));
                }
                assertThat(agent.log()).doesNotContain("rebuilt", "not kept up to date");
            }
        }
    }

    private static void assertAttempt(Runnable command, AtomicInteger... counters) {
        int[] before = Stream.of(counters).mapToInt(AtomicInteger::get).toArray();
        command.run();
        eventually(() -> IntStream.range(0, counters.length)
                .forEach(i -> assertThat(counters[i]).hasValueGreaterThan(before[i])));
    }

    private static void assertCounts(AgentProcess agent, SimulatedLink link) {
        Json cluster = agent.cluster("cloud");
        assertThat(cluster.number("wireBytes")).isEqualTo(link.uplinkBytes());
        assertThat(cluster.number("wireBytesReceived")).isEqualTo(link.downlinkBytes());
    }

    private static void awaitMirroredReport(AgentProcess agent) {
        eventually(() -> {
            assertThat(table(agent).text("state")).as(agent::log).isEqualTo("live");
            assertThat(agent.get("/v1/tables/m/keys/edge").status())
                    .as(agent::log)
                    .isEqualTo(200);
        });
    }

    private static Json table(AgentProcess agent) {
        return agent.get("/v1/tables/m").json();
    }

    private static List<String> mirror(String topic) {
        return List.of("sluice.table.m.cluster=cloud", "sluice.table.m.topic=" + topic);
    }

    private static List<String> reportsAndMirror(String statusTopic, String mirroredTopic, String interval) {
        return Stream.concat(
                        mirror(mirroredTopic).stream(),
                        Stream.of(
                                "sluice.cluster.cloud.status-topic=" + statusTopic,
                                "sluice.cluster.cloud.status-interval=" + interval))
                .toList();
    }
}
