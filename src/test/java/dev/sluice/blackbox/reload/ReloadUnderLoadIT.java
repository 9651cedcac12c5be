package dev.sluice.blackbox.reload;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.printFigure;
import static dev.sluice.testing.Harness.rounds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.AgentProcess.Response;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.PulsarBroker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Reloads with random changes, while senders of each kind go on and a backlog drains to real brokers. */
@Expensive
class ReloadUnderLoadIT {
    private static final int RELOADS = rounds(20, 200);
    private static final int BACKLOG = 2_000 * RELOADS;

    private final KafkaBroker kafka = KafkaBroker.shared();
    private final PulsarBroker pulsar = PulsarBroker.shared();
    private final long seed = Long.getLong("seed", 1);
    private final Random random = new Random(seed);

    private final History backlog = newHistory();
    private final History overHttp = newHistory();
    private final History overLibrary = newHistory();
    private final History overKafka = newHistory();
    private final MovingTopic moving = new MovingTopic(newHistory());
    private final String statusTopic = kafka.newTopic(1);

    /** The keys that the reloads change. */
    private final Map<String, String> keys = new TreeMap<>();

    private List<String> movingTo = List.of("k");

    private History newHistory() {
        History history = new History(kafka.newTopic(2), 50);
        kafka.createTopic("once." + history.topic, 2);
        kafka.createTopic("extra." + history.topic, 1);
        pulsar.createTopic(history.topic, 2);
        return history;
    }

    @Test
    void reloadsLoseAndReorderNothing() throws Exception {
        keys.put("sluice.cluster.k.max-rate", "60K");
        keys.put("sluice.cluster.p.max-rate", "60K");
        keys.put("sluice.cluster.once.max-rate", "60K");
        moving.sendsTo(movingTo);
        try (AgentProcess agent = AgentProcess.with(configuration())) {
            List<String> clusters = List.of("k", "p", "once");
            clusters.forEach(agent::pause);
            backlog.send(agent, BACKLOG);
            clusters.forEach(agent::resume);
            try (BackgroundSenders senders = new BackgroundSenders(agent, Duration.ofMillis(25))) {
                senders.library(overLibrary);
                senders.kafka(overKafka);
                reloadWhileSending(agent);
                killDuringAReload(agent);
            }
            keys.keySet().removeIf(key -> key.endsWith("max-rate"));
            keys.put("extra", "on");
            assertThat(agent.configure(configuration()).post("/v1/reload", "").status())
                    .isEqualTo(200);
            Stream.of("k", "p", "once", "extra")
                    .map(agent::awaitDrained)
                    .forEach(cluster -> assertThat(cluster.number("delivered")).isEqualTo(cluster.number("accepted")));
            checkArrivals();
            int last = overHttp.lastAcknowledged();
            assertThat(agent.get("/v1/tables/latest/keys/" + overHttp.key(last)).text())
                    .isEqualTo(History.value(last));
            assertThat(agent.status().list("problems")).isEmpty();
        }
    }

    private void reloadWhileSending(AgentProcess agent) throws Exception {
        int duringDrain = 0;
        try (BackgroundSenders senders = new BackgroundSenders(agent, Duration.ofMillis(25))) {
            // These two do not retry, and fail the test if one request is refused or dropped.
            senders.repeat(count -> overHttp.send(agent, count));
            senders.repeat(count -> moving.send(agent, count));
            for (int round = 0; round < RELOADS; round++) {
                duringDrain += agent.cluster("k")
                                        .object("topics")
                                        .object(backlog.topic)
                                        .number("pending")
                                > 0
                        ? 1
                        : 0;
                if (random.nextInt(10) == 0) {
                    agent.configure(List.of("sluice.topic.*.ttl=1ms", "sluice.topic.*.priority=high"));
                    assertThat(agent.post("/v1/reload", "").status()).isEqualTo(422);
                }
                IntStream.rangeClosed(0, random.nextInt(3)).forEach(unused -> changeSomething());
                moving.mayAlsoSendTo(movingTo);
                reload(agent.configure(configuration()));
                moving.sendsTo(movingTo);
                assertThat(isInUse(agent, "sometimes")).isEqualTo(keys.containsKey("sluice.table.sometimes.topic"));
                assertThat(isInUse(agent, "mirror")).isEqualTo(keys.containsKey("mirror"));
                Thread.sleep(random.nextInt(200));
            }
        }
        printFigure(
                "%d reloads with seed %d, %d of them while the backlog drained".formatted(RELOADS, seed, duringDrain));
        assertThat(duringDrain).isPositive();
    }

    private static boolean isInUse(AgentProcess agent, String table) {
        return agent.get("/v1/tables/" + table).status() == 200;
    }

    private void reload(AgentProcess agent) {
        if (random.nextBoolean()) {
            Response answer = agent.post("/v1/reload", "");
            assertThat(answer.status()).as(answer.text()).isEqualTo(200);
            assertThat(answer.json().list("needsRestart")).isEmpty();
        } else {
            long before = countReloads(agent);
            agent.hangUp();
            eventually(() -> assertThat(countReloads(agent)).isEqualTo(before + 1));
        }
    }

    private static long countReloads(AgentProcess agent) {
        return agent.log().lines().filter(line -> line.contains("Reloaded")).count();
    }

    /** A reload begins to change things 200 ms after the signal. */
    private void killDuringAReload(AgentProcess agent) throws InterruptedException {
        for (int round = 0; round < rounds(1, 5); round++) {
            Stream.of("k", "p", "once")
                    .forEach(cluster ->
                            keys.put("sluice.cluster." + cluster + ".window", 1_000 + random.nextInt(1_000) + "K"));
            agent.configure(configuration()).hangUp();
            Thread.sleep(200 + random.nextInt(40));
            agent.kill().start();
        }
    }

    private void changeSomething() {
        String cluster = "sluice.cluster." + oneOf("k", "p", "once") + ".";
        String topic = "sluice.topic." + oneOf("\"*\"", "\"topic-*\"", backlog.topic, overHttp.topic) + ".";
        switch (random.nextInt(15)) {
            case 0 -> keys.put(cluster + "compression", oneOf("zstd", "lz4", "snappy"));
            case 1 -> keys.put(cluster + "max-rate", oneOf("40K", "60K", "100K"));
            case 2 -> toggle(cluster + "linger", "50ms");
            case 3 -> toggle(cluster + "window", "64K");
            case 4 -> toggle("sluice.cluster.k.delivery", "exactly-once");
            case 5 -> toggle("sluice.cluster.k.status-topic", statusTopic);
            case 6 -> toggle(topic + "priority", oneOf("-1", "1"));
            case 7 -> toggle(topic + oneOf("ttl", "retention"), "1h");
            case 8 -> keys.put("sluice.store.max-size", oneOf("200M", "500M", "2G"));
            case 9 -> toggle("sluice.table.sometimes.topic", oneOf(overLibrary.topic, overKafka.topic));
            case 10 -> toggle("mirror", oneOf("k", "p"));
            case 11 -> toggle("extra", "on");
            case 12 -> toggle(cluster + "monthly-budget", "10G");
            default -> movingTo = List.of(oneOf("k", "p", "k,p", "none").split(","));
        }
    }

    private void toggle(String key, String value) {
        if (keys.remove(key) == null) {
            keys.put(key, value);
        }
    }

    private String oneOf(String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private List<String> configuration() {
        List<String> lines = new ArrayList<>(kafka.cluster("k"));
        lines.addAll(pulsar.cluster("p"));
        lines.addAll(kafka.cluster("once", "delivery=exactly-once", "topic-template=once.{topic}"));
        lines.add("sluice.table.latest.topic=" + overHttp.topic);
        lines.add("sluice.topic." + moving.history.topic + ".clusters=" + String.join(",", movingTo));
        keys.forEach((key, value) -> lines.addAll(
                switch (key) {
                    case "extra" -> kafka.cluster("extra", "topic-template=extra.{topic}");
                    case "mirror" ->
                        List.of(
                                "sluice.table.mirror.cluster=" + value,
                                "sluice.table.mirror.topic=" + overLibrary.topic,
                                "sluice.topic." + overLibrary.topic + ".local-writes=allow");
                    default -> List.of(key + "=" + value);
                }));
        return lines;
    }

    private void checkArrivals() {
        int duplicates = 0;
        for (History history : List.of(backlog, overHttp, overLibrary, overKafka)) {
            duplicates += history.check(kafka) + history.check(pulsar);
            assertThat(history.check(kafka, "once." + history.topic))
                    .as("duplicates with exactly-once")
                    .isZero();
            // This cluster was absent for some messages, but those that it got must be in order.
            history.countLost(kafka, "extra." + history.topic);
        }
        moving.check(Map.of("k", kafka, "p", pulsar));
        printFigure(duplicates + " duplicates without exactly-once, after reloads and crashes");
    }
}
