package dev.sluice.blackbox.memory;

import static dev.sluice.testing.Harness.eventually;
import static dev.sluice.testing.Harness.printFigure;
import static dev.sluice.testing.Harness.rounds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.sluice.blackbox.memory.Loads.Load;
import dev.sluice.testing.AgentProcess;
import dev.sluice.testing.BackgroundSenders;
import dev.sluice.testing.Expensive;
import dev.sluice.testing.History;
import dev.sluice.testing.KafkaBroker;
import dev.sluice.testing.MemoryCap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Random mixes of the largest legal loads, under a memory cap and a small quota. {@code -Dmix.seed} picks other mixes.
 */
@Expensive
@Execution(ExecutionMode.SAME_THREAD)
@ResourceLock(StalledClients.FILE_DESCRIPTORS)
class LoadMixIT {
    private static final long QUOTA_BYTES = 256 << 20;

    private static final long SEED = Long.getLong("mix.seed", 1);

    /** A JVM needs more memory than the limit, so the jar is checked for everything else. */
    private static final boolean NATIVE =
            !System.getProperty("sluice.under.test").endsWith(".jar");

    private final KafkaBroker kafka = KafkaBroker.shared();
    private final String bulkTopic = kafka.newTopic(1);
    private final List<History> histories =
            Stream.generate(() -> new History(kafka.newTopic(2), 100)).limit(4).toList();

    @ParameterizedTest(name = "max-memory={0}M under a cap of {1} MB")
    @CsvSource({"192, 256, 32, 8", "96, 128, 8, 2"})
    void theAgentStaysWithinItsBoundsAndLosesNothing(int memoryMib, int capMb, int requestMib, int messageMib)
            throws Exception {
        kafka.limitMessageSize(bulkTopic, 20 << 20);
        kafka.configure(bulkTopic, "segment.bytes", Long.toString(QUOTA_BYTES));
        kafka.configure(bulkTopic, "retention.bytes", Long.toString(QUOTA_BYTES));
        MirrorLoad mirror = new MirrorLoad(kafka, messageMib << 20);
        boolean capped = NATIVE && "debian".equals(System.getProperty("machine"));
        try (MemoryCap cap = capped ? new MemoryCap(capMb * 1_000_000L) : null;
                AgentProcess agent = new AgentProcess().configure(settings(memoryMib, mirror))) {
            if (cap != null) {
                cap.applyTo(agent);
            }
            Random random = new Random(SEED);
            Loads loads = new Loads(agent.start(), mirror, bulkTopic, requestMib << 20, messageMib << 20);
            loads.prepare(random);
            List<Load> all = new ArrayList<>(List.of(Load.values()));
            for (int round = 0; round < rounds(1, 2); round++) {
                // Every round has every load once. The first has them all at the same time.
                Collections.shuffle(all, random);
                int cut = 1 + random.nextInt(all.size() - 1);
                for (List<Load> mix :
                        round == 0 ? List.of(all) : List.of(all.subList(0, cut), all.subList(cut, all.size()))) {
                    String name = "seed %d, round %d, %s".formatted(SEED, round, mix);
                    assertThatCode(() -> runAndCheck(agent, loads, mix, random, memoryMib))
                            .as(() -> name + "\n" + agent.log())
                            .doesNotThrowAnyException();
                }
            }
        }
    }

    private List<String> settings(int memoryMib, MirrorLoad mirror) {
        List<String> lines = new ArrayList<>(kafka.cluster("k"));
        if (memoryMib != 192) {
            lines.add("sluice.max-memory=" + memoryMib + "M");
        }
        lines.add("sluice.store.max-size=" + QUOTA_BYTES);
        lines.add("sluice.table.history.topic=" + histories.get(0).topic);
        lines.addAll(Loads.settings());
        lines.addAll(mirror.settings());
        Stream.concat(Stream.of(bulkTopic), histories.stream().map(history -> history.topic))
                .forEach(topic -> lines.add("sluice.topic." + topic + ".clusters=k"));
        return lines;
    }

    private void runAndCheck(AgentProcess agent, Loads loads, List<Load> mix, Random random, int memoryMib)
            throws Exception {
        long began = System.nanoTime();
        List<Load> refused;
        try (PeakUsage peak = new PeakUsage(agent)) {
            refused = run(agent, loads, mix, random);
            // New connections may be refused for a few seconds more.
            Clients.untilAccepted(agent, agent::status);
            checkHistories(agent);
            eventually(() -> assertThat(reservedForClients(agent))
                    .as("memory that no client uses any more")
                    .isEmpty());
            printFigure("%dM, %s: peak %d MiB of private memory and %d MiB of disk, %d s"
                    .formatted(
                            memoryMib,
                            mix,
                            peak.memoryBytes() >> 20,
                            peak.diskBytes() >> 20,
                            (System.nanoTime() - began) / 1_000_000_000));
            assertThat(peak.memoryBytes()).isLessThanOrEqualTo(NATIVE ? memoryMib << 20 : Long.MAX_VALUE);
            assertThat(peak.diskBytes()).isLessThanOrEqualTo(QUOTA_BYTES);
        }
        assertThat(agent.log()).doesNotContain("OutOfMemoryError");
        assertThat(agent.get("/q/health/live").status()).isEqualTo(200);

        (random.nextBoolean() ? agent.kill() : agent.stop()).start();
        histories.get(0).send(agent, 10);
        try (StalledClients stalled = new StalledClients(agent)) {
            for (Load load : refused) {
                printFigure(load + " was refused during the mix, and is sent again after the restart");
                loads.run(load, stalled, random);
            }
        }
        checkHistories(agent);
    }

    /**
     * Starts all loads together. One of the largest requests may be refused for as long as the topics and the other
     * clients use the memory. Returns the loads that are still refused some time after all others have ended.
     */
    private List<Load> run(AgentProcess agent, Loads loads, List<Load> mix, Random random) throws Exception {
        Executor ownThread = task -> new Thread(task).start();
        try (BackgroundSenders senders = new BackgroundSenders(agent, Duration.ofMillis(100));
                StalledClients stalled = new StalledClients(agent)) {
            senders.http(histories.get(0), "");
            senders.library(histories.get(1));
            senders.kafka(histories.get(2));
            senders.http(histories.get(3), "?deliverAfter=300ms");
            List<Load> refused = new CopyOnWriteArrayList<>();
            List<CompletableFuture<?>> largest = new ArrayList<>();
            List<CompletableFuture<?>> others = new ArrayList<>();
            for (Load load : mix) {
                Random own = new Random(random.nextLong());
                Runnable client = () -> {
                    try {
                        loads.run(load, stalled, own);
                    } catch (Loads.GaveUp e) {
                        refused.add(load);
                    }
                };
                (Loads.LARGEST_REQUESTS.contains(load) ? largest : others)
                        .add(CompletableFuture.runAsync(client, ownThread));
            }
            others.forEach(CompletableFuture::join);
            CompletableFuture.allOf(largest.toArray(CompletableFuture<?>[]::new))
                    .completeOnTimeout(null, 30, TimeUnit.SECONDS)
                    .join();
            loads.giveUp(true);
            largest.forEach(CompletableFuture::join);
            loads.giveUp(false);
            return refused;
        }
    }

    private void checkHistories(AgentProcess agent) {
        eventually(() -> assertThat(
                        agent.get("/v1/topics/" + histories.get(3).topic).json().number("delayed"))
                .isZero());
        eventually(() -> assertThat(agent.get("/q/metrics").text())
                .contains("sluice_cluster_pending_messages{cluster=\"k\"} 0\n"));
        assertThat(agent.awaitDrained("k").number("deadLetters")).isZero();
        histories.forEach(history -> history.check(kafka));
        History tabled = histories.get(0);
        int last = tabled.lastAcknowledged();
        eventually(() -> assertThat(
                        agent.get("/v1/tables/history/keys/" + tabled.key(last)).text())
                .isEqualTo(History.value(last)));
    }

    private static List<String> reservedForClients(AgentProcess agent) {
        List<String> pools = agent.get("/q/metrics")
                .text()
                .lines()
                .filter(
                        line -> line.matches(
                                "sluice_memory_pool_reserved_bytes.*\"(small_requests|requests|lookups|lane_lists|watches)\".*"))
                .toList();
        assertThat(pools).hasSize(5);
        return pools.stream().filter(line -> !line.endsWith(" 0")).toList();
    }
}
