package dev.sluice.blackbox;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.rounds;
import static dev.sluice.testing.Harness.unique;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.blackbox.Chaos.Disruption;
import dev.sluice.client.Producer;
import dev.sluice.client.SluiceClient;
import dev.sluice.message.internal.Json;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.Certificates;
import dev.sluice.testing.ConsumedMessage;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.Upstream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What every connector must do, against its real broker. */
abstract class ConnectorSuite {
    abstract Upstream upstream();

    abstract List<String> codecs();

    @Test
    void everyFieldArrivesFromEveryInterface() throws Exception {
        String topic = upstream().newTopic(1);
        long time = System.currentTimeMillis() - 60_000;
        try (AgentProcess agent = AgentProcess.with(
                        upstream().cluster("cloud"), upstream().cluster("other"));
                SluiceClient client = agent.client()) {
            agent.send(
                    topic + "?key=k&orderingKey=o&property=a:1&property=b:x:y&eventTime=" + time
                            + "&producer=query&sequenceId=7&clusters=cloud&deliverAfter=1ms",
                    "v");
            agent.send(topic + "/messages", """
                    {"value":"v","key":"k","orderingKey":"o","properties":{"a":"1","b":"x:y"},"eventTime":%d,
                     "producer":"object","sequenceId":7,"clusters":["cloud"],"deliverAt":%d}""".formatted(time, System.currentTimeMillis() + 50));
            try (Producer producer =
                    client.newProducer().topic(topic).producerName("library").create()) {
                producer.newMessage()
                        .value("v")
                        .key("k")
                        .orderingKey("o")
                        .property("a", "1")
                        .properties(Map.of("b", "x:y"))
                        .eventTime(time)
                        .sequenceId(7)
                        .replicationClusters(List.of("cloud"))
                        .deliverAfter(1, TimeUnit.MILLISECONDS)
                        .send();
            }
            assertThat(agent.cli(
                                    "send",
                                    topic,
                                    "v",
                                    "-k",
                                    "k",
                                    "--ordering-key=o",
                                    "-p",
                                    "a:1",
                                    "-p",
                                    "b:x:y",
                                    "--event-time=" + time,
                                    "--producer=command",
                                    "--sequence-id=7",
                                    "--clusters=cloud",
                                    "--deliver-after=1ms")
                            .exit())
                    .isZero();

            eventually(() ->
                    assertThat(agent.awaitDrained("cloud").number("delivered")).isEqualTo(4));
            assertThat(agent.cluster("other").number("accepted")).isZero();
            List<ConsumedMessage> arrivals = upstream().read(topic);
            assertThat(arrivals)
                    .extracting(arrival -> arrival.properties().get("sluice-producer"))
                    .containsExactlyInAnyOrder("query", "object", "library", "command");
            assertThat(arrivals)
                    .extracting(ConsumedMessage::id)
                    .containsExactlyElementsOf(IntStream.range(0, 4)
                            .mapToObj(i -> arrivals.get(0).id().substring(0, 17) + i)
                            .toList());
            assertThat(arrivals).allSatisfy(arrival -> {
                assertThat(List.of(arrival.key(), arrival.value(), arrival.orderingKey(), arrival.eventTime()))
                        .containsExactly("k", "v", "o", time);
                assertThat(arrival.properties())
                        .containsAllEntriesOf(
                                Map.of("a", "1", "b", "x:y", "sluice-sequence-id", "7", "sluice-source", "edge"));
            });
        }
    }

    @Test
    void nullEmptyAndBinaryValuesArePreserved() throws Exception {
        String topic = upstream().newTopic(1);
        try (AgentProcess agent = AgentProcess.with(upstream().cluster("cloud"))) {
            agent.send(topic + "/messages", """
                    {"key":"k","value":null} {"key":"k","value":""} {"keyBase64":"/wA=","valueBase64":"AP8K"} {"value":"keyless"}""");
            agent.awaitDrained("cloud");
            assertThat(upstream().read(topic))
                    .extracting(arrival -> arrival.key() + "=" + arrival.value())
                    .containsExactly("k=null", "k=", "\u00ff\0=\0\u00ff\n", "null=keyless");
        }
    }

    @Test
    void aMessageGoesOnlyWhereItsTagsAllowAndAnOfflineClusterDelaysNoOther() throws Exception {
        String topic = unique("tags");
        upstream().createTopic("edge.edge." + topic, 1);
        upstream().createTopic("b-" + topic, 1);
        try (Upstream.Tunnel tunnel = upstream().tunnel(0, 0);
                AgentProcess agent = AgentProcess.with(
                        upstream().cluster("a", "topic-template=edge.{name}.{topic}"),
                        tunnel.cluster("b", "topic-template=b-{topic}"))) {
            tunnel.link.cut();
            agent.send(topic + "/messages", """
                    {"value":"both"} {"value":"a","clusters":["a"]} {"value":"b","clusters":["b"]} {"value":"all","clusters":[]}""");
            agent.send(topic + "?clusters=a", "a alone");
            agent.send(topic + "?disableReplication", "local");
            agent.awaitDrained("a");
            eventually(() -> assertThat(agent.values(topic)).containsExactly("both", "a", "b", "all", "local"));

            tunnel.link.heal();
            agent.awaitDrained("b");
            assertThat(upstream().values("edge.edge." + topic)).containsExactly("both", "a", "all", "a alone");
            assertThat(upstream().values("b-" + topic)).containsExactly("both", "b", "all");
            eventually(() -> assertThat(agent.values(topic)).containsExactly("local"));
        }
    }

    @Test
    void orderIsPreservedOverAFlappingLink() throws Exception {
        List<History> histories = List.of(
                new History(upstream().newTopic(3), 10), new History(upstream().newTopic(2), 0));
        try (Upstream.Tunnel tunnel = upstream().tunnel(0, 10);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud", "request-timeout=2s"))) {
            Chaos.run(
                    agent,
                    tunnel,
                    histories,
                    rounds(10, 1_000),
                    1,
                    Disruption.CUT,
                    Disruption.CUT,
                    Disruption.CUT,
                    Disruption.CUT,
                    Disruption.SILENCE,
                    Disruption.CUT,
                    Disruption.CUT,
                    Disruption.CUT,
                    Disruption.CUT,
                    Disruption.CUT);
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isZero();
            histories.forEach(history -> history.check(upstream()));
        }
    }

    @Test
    void aCleanRestartInMidDrainResendsNothing() throws Exception {
        History history = new History(upstream().newTopic(2), 10);
        try (Upstream.Tunnel tunnel = upstream().tunnel(0, 20);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud", "window=256K"))) {
            agent.post("/v1/clusters/cloud/pause", "");
            history.send(agent, 60_000);
            agent.post("/v1/clusters/cloud/resume", "");
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("delivered")).isGreaterThan(5_000));
            agent.stop().start();
            assertThat(agent.cluster("cloud").number("pending")).isPositive();
            agent.awaitDrained("cloud");
            assertThat(history.check(upstream())).isZero();
        }
    }

    @Test
    void keylessMessagesSpreadEvenlyOverRestartsAndNewPartitions() throws Exception {
        History even = new History(upstream().newTopic(4), 0);
        History odd = new History(upstream().newTopic(5), 0);
        try (AgentProcess agent = AgentProcess.with(upstream().cluster("cloud"))) {
            for (int count : new int[] {3, 7, 1, 9}) {
                even.send(agent, count);
                odd.send(agent, count);
                agent.awaitDrained("cloud");
                agent.stop().start();
            }
            assertThat(countsByPartition(even.topic)).containsExactly(5L, 5L, 5L, 5L);
            assertThat(countsByPartition(odd.topic)).containsExactly(4L, 4L, 4L, 4L, 4L);

            even.send(agent, 4);
            agent.awaitDrained("cloud");
            upstream().increasePartitions(even.topic, 6);
            eventually(() -> {
                even.send(agent, 6);
                agent.awaitDrained("cloud");
                Thread.sleep(1_000);
                assertThat(countsByPartition(even.topic)).hasSize(6);
            });
            assertThat(even.check(upstream())).isZero();
        }
    }

    @Test
    void anOrderingKeyRoutesWhenThereIsNoKey() throws Exception {
        String topic = upstream().newTopic(4);
        try (AgentProcess agent = AgentProcess.with(upstream().cluster("cloud"))) {
            agent.send(
                    topic + "/messages",
                    IntStream.range(0, 90)
                            .mapToObj(i -> "{\"value\":1,\"orderingKey\":\"o" + i % 9 + "\"}")
                            .collect(Collectors.joining()));
            agent.awaitDrained("cloud");
            List<ConsumedMessage> arrivals = upstream().read(topic);
            assertThat(arrivals.stream()
                            .map(arrival -> arrival.orderingKey() + arrival.partition())
                            .distinct())
                    .hasSize(9);
            assertThat(arrivals.stream().map(ConsumedMessage::partition).distinct())
                    .hasSizeGreaterThan(1);
        }
    }

    @Test
    void onlyAnOversizedMessageBecomesADeadLetterAndItCanBeReplayed() throws Exception {
        String topic = upstream().newTopic(1);
        String copy = "copy-" + topic;
        upstream().createTopic(copy, 1);
        upstream().limitMessageSize(topic, 20_000);
        List<String> small =
                IntStream.range(0, 60).mapToObj(i -> noise(1_000, i)).toList();
        String large = noise(50_000, -1);
        try (AgentProcess agent = AgentProcess.with(
                upstream().cluster("cloud"),
                upstream().cluster("other", "topic-template=copy-{topic}"),
                List.of("sluice.table.t.topic=" + topic))) {
            List<String> all = new ArrayList<>(small);
            all.add(30, large);
            all.add(40, large);
            agent.send(topic + "?split=lines&key=k", String.join("\n", all));
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(2);
            assertThat(upstream().values(topic)).isEqualTo(small);

            agent.awaitDrained("other");
            agent.kill().start();
            String id = "cloud:" + topic + ":30";
            assertThat(agent.cli("dead-letters", "list").out().lines())
                    .hasSize(2)
                    .first()
                    .asString()
                    .startsWith(id)
                    .contains("too large");
            assertThat(agent.cli("dead-letters", "show", id).out()).isEqualTo(large);
            assertThat(agent.cli("dead-letters", "purge").exit()).isEqualTo(2);
            assertThat(agent.cli("dead-letters", "purge", "cloud:" + topic + ":40")
                            .out())
                    .contains("1 message purged");

            upstream().limitMessageSize(topic, 100_000);
            assertThat(agent.cli("dead-letters", "replay", "--all").out()).contains("1 message replayed");
            Json cloud = agent.awaitDrained("cloud");
            assertThat(List.of(cloud.number("delivered"), cloud.number("dropped"), cloud.number("deadLetters")))
                    .containsExactly(61L, 1L, 0L);
            ConsumedMessage replayed = upstream().read(topic).get(60);
            assertThat(replayed.value()).isEqualTo(large);
            assertThat(upstream().read(copy))
                    .hasSize(62)
                    .element(30)
                    .extracting(ConsumedMessage::id)
                    .isEqualTo(replayed.id());
            assertThat(agent.get("/v1/tables/t/keys/k").text()).isEqualTo(small.get(59));
            assertThat(agent.get("/v1/dead-letters/" + id).status()).isEqualTo(404);
        }
    }

    @Test
    void aMessageOverTheBrokersOwnLimitIsADeadLetterToo() throws Exception {
        String topic = upstream().newTopic(1);
        try (AgentProcess agent = AgentProcess.with(upstream().cluster("cloud"))) {
            agent.send(topic + "?split=lines", "before\n" + noise(8_000_000, 1) + "\nafter");
            assertThat(agent.awaitDrained("cloud").number("deadLetters")).isEqualTo(1);
            assertThat(upstream().values(topic)).containsExactly("before", "after");
        }
    }

    @Test
    void aMissingTopicBlocksItsLaneAloneUntilItIsCreated() throws Exception {
        History missing = new History(unique("missing"), 0);
        History present = new History(upstream().newTopic(1), 0);
        try (AgentProcess agent = AgentProcess.with(upstream().cluster("cloud"))) {
            missing.send(agent, 10);
            eventually(
                    () -> assertThat(lane(agent, missing.topic).text("error")).contains("does not exist"));
            assertThat(agent.cli("status").out())
                    .contains("blocked", "topic " + missing.topic + ": the topic does not exist");
            present.send(agent, 1_000);
            eventually(() ->
                    assertThat(lane(agent, present.topic).number("delivered")).isEqualTo(1_000));
            AgentProcess.CommandResult flush = agent.cli("flush", "--timeout", "200ms");
            assertThat(flush.exit()).isEqualTo(1);
            assertThat(flush.err()).contains("10 messages not delivered to cloud", "does not exist");

            upstream().createTopic(missing.topic, 1);
            assertThat(agent.cli("flush").exit()).isZero();
            assertThat(agent.cluster("cloud").number("delivered")).isEqualTo(1_010);
            assertThat(missing.check(upstream()) + present.check(upstream())).isZero();
            assertThat(agent.log().lines().filter(line -> line.contains("WARN")))
                    .hasSize(1);
        }
    }

    /** DispatcherTest shows that there are at most 120 attempts a day. Each of them needs a new connection. */
    @Test
    @Expensive
    void aMissingTopicCostsLessThanAMegabyteADayOverTls() throws Exception {
        try (AgentProcess agent = new AgentProcess()) {
            install(agent, Certificates.TRUSTED.authority, Certificates.TRUSTED.issue("edge"));
            agent.configure(upstream()
                            .tlsCluster("cloud", "tls-ca-file=ca", "tls-certificate-file=crt", "tls-key-file=key"))
                    .start()
                    .send(unique("missing"), "x");
            assertBlocked(agent, "does not exist");
            // The delay doubles with each attempt, until no attempt comes by itself while one is measured.
            long cost = 0;
            for (int attempt = 0; attempt < 9; attempt++) {
                agent.pause("cloud");
                long before = trafficOnceQuiet(agent, 0);
                agent.resume("cloud");
                cost = trafficOnceQuiet(agent, before + 1) - before;
            }
            assertThat(cost).isLessThan(1_000_000 / 120);
        }
    }

    private static long trafficOnceQuiet(AgentProcess agent, long atLeast) throws InterruptedException {
        for (long last = -1; ; Thread.sleep(1_200)) {
            Json cluster = agent.cluster("cloud");
            long bytes = cluster.number("wireBytes") + cluster.number("wireBytesReceived");
            if (bytes == last && bytes >= atLeast) {
                return bytes;
            }
            last = bytes;
        }
    }

    @Test
    void aMissingTopicIsNamedAsTheCauseOverASatelliteLinkToo() throws Exception {
        try (Upstream.Tunnel tunnel = upstream().tunnel(0, 600);
                AgentProcess agent = AgentProcess.with(tunnel.cluster("cloud"))) {
            agent.send(unique("missing"), "x");
            assertBlocked(agent, "does not exist");
        }
    }

    @Test
    void everyCodecWorks() throws Exception {
        String topic = unique("codec");
        List<String> settings = new ArrayList<>();
        for (String codec : codecs()) {
            upstream().createTopic(topic + "-" + codec, 1);
            settings.addAll(upstream()
                    .cluster(
                            "c-" + codec, "compression=" + codec, "topic-template={topic}-" + codec, "batch-size=32K"));
        }
        List<String> values = IntStream.range(0, 2_000).mapToObj(History::value).toList();
        try (AgentProcess agent = AgentProcess.with(settings)) {
            agent.send(topic + "?split=lines", String.join("\n", values));
            long plain = agent.awaitDrained("c-none").number("wireBytes");
            for (String codec : codecs()) {
                long wire = agent.awaitDrained("c-" + codec).number("wireBytes");
                assertThat(upstream().values(topic + "-" + codec)).as(codec).isEqualTo(values);
                assertThat(wire).as(codec).isPositive().isLessThanOrEqualTo(codec.equals("none") ? wire : plain / 2);
            }
        }
    }

    @Test
    void credentialFilesAreReloadedAndBadOnesBlockOnlyTheirCluster() throws Exception {
        String topic = upstream().newTopic(1);
        upstream().createTopic("plain-" + topic, 1);
        try (AgentProcess agent = new AgentProcess()) {
            List<String> settings = new ArrayList<>(
                    upstream().tlsCluster("cloud", "tls-ca-file=ca", "tls-certificate-file=crt", "tls-key-file=key"));
            settings.addAll(upstream().cluster("plain", "topic-template=plain-{topic}"));
            agent.configure(settings).start().send(topic, "v");
            assertBlocked(agent, "there is no file ca");
            assertThat(agent.awaitDrained("plain").number("delivered")).isEqualTo(1);

            install(agent, new Certificates().authority, Certificates.TRUSTED.issue("edge"));
            assertBlocked(agent, "TLS handshake");
            // The pause between retries doubles with each failure, so the later steps do not wait for it.
            Files.delete(agent.folder.resolve("key"));
            agent.resume("cloud");
            assertBlocked(agent, "there is no file key");
            install(agent, Certificates.TRUSTED.authority, Certificates.TRUSTED.expired("edge"));
            agent.resume("cloud");
            assertBlocked(agent, "TLS handshake");

            install(agent, Certificates.TRUSTED.authority, Certificates.TRUSTED.issue("edge"));
            assertThat(agent.awaitDrained("cloud").number("delivered")).isEqualTo(1);
            assertThat(upstream().values(topic)).containsExactly("v");
        }
    }

    @Test
    void aWipedClonedOrRestoredStoreLosesNoNewMessage() throws Exception {
        String topic = upstream().newTopic(1);
        List<String> settings = upstream().cluster("cloud", strongestDelivery());
        try (AgentProcess original = AgentProcess.with(settings);
                AgentProcess clone = new AgentProcess().configure(settings)) {
            deliver(original, topic, "before the image");
            original.stop().copyStoreTo(clone);
            original.start();
            clone.start();
            for (int i = 0; i < 3; i++) {
                deliver(original, topic, "original " + i);
                deliver(clone, topic, "clone " + i);
            }
            assertThat(original.log() + clone.log()).doesNotContain("WARN");
            original.kill().wipe();
            deliver(original.start(), topic, "wiped");

            List<ConsumedMessage> arrivals = upstream().read(topic);
            assertThat(arrivals)
                    .extracting(ConsumedMessage::value)
                    .containsExactly(
                            "before the image",
                            "original 0",
                            "clone 0",
                            "original 1",
                            "clone 1",
                            "original 2",
                            "clone 2",
                            "wiped");
            assertThat(arrivals).extracting(ConsumedMessage::id).doesNotHaveDuplicates();
        }
    }

    @Test
    void killsAndCutsAtRandomMomentsGiveNeitherLossNorDuplicates() throws Exception {
        List<History> histories = List.of(
                new History(upstream().newTopic(3), 10), new History(upstream().newTopic(2), 0));
        try (Upstream.Tunnel tunnel = upstream().tunnel(0, 20)) {
            List<String> settings = new ArrayList<>(tunnel.cluster("cloud", strongestDelivery()));
            settings.add("sluice.cluster.cloud.request-timeout=3s");
            try (AgentProcess agent = AgentProcess.with(settings)) {
                Chaos.run(
                        agent,
                        tunnel,
                        histories,
                        rounds(8, 200),
                        2,
                        Disruption.KILL,
                        Disruption.CUT,
                        Disruption.KILL,
                        Disruption.SILENCE);
                agent.awaitDrained("cloud");
                assertThat(histories)
                        .allSatisfy(history -> assertThat(history.check(upstream()))
                                .as("duplicates")
                                .isZero());
            }
        }
    }

    @Test
    void pauseLingerPriorityAndTtlControlWhenMessagesAreForwarded() throws Exception {
        String topic = upstream().newTopic(1);
        try (AgentProcess agent = AgentProcess.with(
                upstream().cluster("cloud", "topic-template=" + topic, "linger=1h"),
                List.of("sluice.topic.alarms.priority=5", "sluice.topic.stale.ttl=200ms"))) {
            agent.send("readings", "lingers");
            agent.send("alarms", "alarm");
            eventually(() -> assertThat(upstream().values(topic)).containsExactly("alarm"));
            assertThat(agent.cli("flush").exit()).isZero();
            assertThat(upstream().values(topic)).containsExactly("alarm", "lingers");

            assertThat(agent.cli("cluster", "pause", "cloud").exit()).isZero();
            agent.kill().start();
            agent.send("stale?split=lines", "a\nb\nc");
            agent.send("alarms", "waits");
            eventually(
                    () -> assertThat(agent.cluster("cloud").number("expired")).isEqualTo(3));
            assertThat(agent.cluster("cloud").text("state")).isEqualTo("paused");
            assertThat(agent.cluster("cloud").number("pending")).isEqualTo(1);
            assertThat(agent.cli("cluster", "resume", "cloud").exit()).isZero();
            agent.awaitDrained("cloud");
            assertThat(upstream().values(topic)).containsExactly("alarm", "lingers", "waits");
        }
    }

    @Test
    void withForwardLatestABacklogCostsOneMessageForEachKeyAndACrashLosesNoLatestValue() throws Exception {
        String topic = upstream().newTopic(3);
        try (AgentProcess agent = AgentProcess.with(
                upstream().cluster("cloud", strongestDelivery()),
                List.of("sluice.topic." + topic + ".forward=latest"))) {
            agent.pause("cloud");
            agent.send(topic, "keyless");
            agent.send(topic + "/messages", readings(0, 20_000));
            agent.kill().start().resume("cloud");
            assertThat(agent.awaitDrained("cloud").number("superseded")).isEqualTo(19_800);
            assertThat(upstream().values(topic)).hasSize(201).contains("keyless", "19800", "19999");

            int end = 20_000;
            for (int round = 0; round < rounds(2, 20); round++) {
                for (int request = 0; request < 10; request++, end += 300) {
                    agent.send(topic + "/messages", readings(end, end + 300));
                }
                agent.kill().start();
            }
            agent.awaitDrained("cloud");

            Map<String, List<Integer>> byKey = upstream().read(topic).stream()
                    .filter(message -> message.key() != null)
                    .collect(Collectors.groupingBy(
                            ConsumedMessage::key,
                            Collectors.mapping(message -> Integer.valueOf(message.value()), Collectors.toList())));
            int latestFrom = end - 200;
            assertThat(byKey.values()).hasSize(200).allSatisfy(values -> {
                assertThat(values).isSorted().doesNotHaveDuplicates();
                assertThat(values.get(values.size() - 1)).isGreaterThanOrEqualTo(latestFrom);
            });
        }
    }

    private static String readings(int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(number -> "{\"key\":\"sensor-" + number % 200 + "\",\"value\":" + number + "}\n")
                .collect(Collectors.joining());
    }

    @Test
    void aPriorityTopicOvertakesABacklogAndTrafficStaysUnderMaxRate() throws Exception {
        String readings = upstream().newTopic(1);
        String alarms = upstream().newTopic(1);
        try (Upstream.Tunnel tunnel = upstream().tunnel(0, 0);
                AgentProcess agent = AgentProcess.with(
                        tunnel.cluster("cloud", "max-rate=20K"), List.of("sluice.topic." + alarms + ".priority=1"))) {
            long start = System.nanoTime();
            agent.send(
                    readings + "?split=lines",
                    IntStream.range(0, 30_000).mapToObj(i -> noise(200, i)).collect(Collectors.joining("\n")));
            eventually(() -> assertThat(tunnel.link.uplinkBytes()).isGreaterThan(100_000));
            agent.send(alarms, "fire");
            eventually(() -> assertThat(lane(agent, alarms).number("delivered")).isEqualTo(1));
            assertThat(lane(agent, readings).number("pending")).isGreaterThan(10_000);
            // On a slow machine the elapsed time grows, so this bound cannot fail for that reason.
            assertThat((double) tunnel.link.uplinkBytes()).isLessThan(1.1 * 20_480 * (System.nanoTime() - start) / 1e9);
        }
    }

    @Test
    void aRemovedClusterKeepsItsMessagesUntilItReturnsOrIsForgotten() throws Exception {
        String topic = upstream().newTopic(1);
        List<String> cloud = upstream().cluster("cloud");
        try (AgentProcess agent = new AgentProcess().start()) {
            agent.send(topic, "accepted with no cluster");
            assertThat(agent.status().number("unbound")).isEqualTo(1);
            agent.stop().configure(cloud).start().awaitDrained("cloud");
            agent.post("/v1/clusters/cloud/pause", "");
            agent.send(topic, "stranded for a while");

            agent.stop().configure(List.of()).start();
            assertThat(agent.cluster("cloud").text("state")).isEqualTo("removed");
            assertThat(agent.cluster("cloud").number("pending")).isEqualTo(1);
            agent.stop().configure(cloud).start().post("/v1/clusters/cloud/resume", "");
            agent.awaitDrained("cloud");
            agent.post("/v1/clusters/cloud/pause", "");
            agent.send(topic, "forgotten");
            assertThat(agent.cli("cluster", "forget", "cloud").err()).contains("still configured");

            agent.stop().configure(List.of()).start();
            assertThat(agent.cli("cluster", "forget", "cloud").out()).contains("1 message dropped");
            assertThat(agent.status().object("clusters").names()).isEmpty();
            eventually(() -> assertThat(agent.values(topic)).isEmpty());
            assertThat(upstream().values(topic)).containsExactly("accepted with no cluster", "stranded for a while");
        }
    }

    /** The settings under which no duplicate may arrive. */
    String[] strongestDelivery() {
        return new String[0];
    }

    static Json lane(AgentProcess agent, String topic) {
        return agent.cluster("cloud").object("topics").object(topic);
    }

    static void assertBlocked(AgentProcess agent, String cause) {
        eventually(() -> {
            Json cloud = agent.cluster("cloud");
            assertThat(cloud.text("error")).contains(cause);
            assertThat(cloud.text("state")).isEqualTo("blocked");
        });
        assertThat(agent.cluster("cloud").number("deadLetters")).isZero();
    }

    static void deliver(AgentProcess agent, String topic, String value) {
        agent.send(topic, value);
        agent.awaitDrained("cloud");
    }

    /** Text that hardly compresses. */
    static String noise(int length, long seed) {
        byte[] bytes = new byte[length * 3 / 4];
        new Random(seed).nextBytes(bytes);
        return new String(Base64.getEncoder().encode(bytes), UTF_8);
    }

    private List<Long> countsByPartition(String topic) {
        return List.copyOf(upstream().read(topic).stream()
                .collect(Collectors.groupingBy(ConsumedMessage::partition, Collectors.counting()))
                .values());
    }

    private static void install(AgentProcess agent, Path authority, Certificates.Identity identity) throws Exception {
        Files.copy(authority, agent.folder.resolve("ca"), StandardCopyOption.REPLACE_EXISTING);
        Files.copy(identity.certificate(), agent.folder.resolve("crt"), StandardCopyOption.REPLACE_EXISTING);
        Files.copy(identity.key(), agent.folder.resolve("key"), StandardCopyOption.REPLACE_EXISTING);
    }

    Map<String, Integer> partitionsByKey(String topic) {
        return upstream().read(topic).stream()
                .collect(Collectors.toMap(ConsumedMessage::key, ConsumedMessage::partition));
    }
}
