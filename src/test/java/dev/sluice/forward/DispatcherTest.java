package dev.sluice.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.forward.Simulation.Topic;
import dev.sluice.runtime.MemoryPool;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** All times are simulated. The simulation itself checks order, the window and the cursors at every step. */
class DispatcherTest {
    private static final Logger OUTAGES = Logger.getLogger(ClusterHealth.class.getName());

    @BeforeAll
    static void quiet() {
        OUTAGES.setLevel(Level.OFF);
    }

    @Test
    void everythingArrivesInOrderAfterAnyHistoryOfFailures() {
        for (int seed = 0; seed < 3_000; seed++) {
            try {
                runHistory(seed);
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("seed " + seed, e);
            }
        }
    }

    @Test
    void aSilentClusterIsAskedAboutALimitedNumberOfTopics() {
        String[] names = IntStream.range(0, 1_500).mapToObj(i -> "t" + i).toArray(String[]::new);
        Simulation simulation = new Simulation(1, "", names);
        simulation.link(false);
        List.of(names).forEach(name -> simulation.accept(name, 1));
        simulation.run(5_000);
        assertThat(simulation.probes).isEqualTo(ConnectionState.MAX_PROBES);

        simulation.link(true);
        simulation.run(60_000);
        assertThat(simulation.topics.values()).allMatch(topic -> topic.cursor == 1);
    }

    private static void runHistory(int seed) {
        Random random = new Random(seed);
        Simulation simulation = new Simulation(
                seed,
                "sluice.cluster.c.window=200K\nsluice.topic.a.priority=1\n"
                        + (seed % 3 == 0 ? "sluice.cluster.c.max-rate=500K\nsluice.cluster.c.linger=2s" : ""),
                "a",
                "b",
                "c");
        simulation.roundTripMillis = 2L + random.nextInt(600);
        boolean faulty = seed % 10 > 0;
        for (int step = 0; step < 30; step++) {
            String name = String.valueOf("abc".charAt(random.nextInt(3)));
            Topic topic = simulation.topics.get(name);
            switch (faulty ? random.nextInt(13) : -1) {
                case 0 -> simulation.restart();
                case 1 -> simulation.link(false);
                case 2, 3 -> simulation.link(true);
                case 4 -> topic.refused = !topic.refused;
                case 5 -> topic.stuck = !topic.stuck;
                case 6 -> simulation.savesFail = random.nextInt(3) == 0;
                case 7 -> simulation.purge(name, random.nextInt(400));
                default -> simulation.accept(name, 1 + random.nextInt(300));
            }
            simulation.run(random.nextInt(random.nextInt(5) == 0 ? 15_000 : 500));
        }
        simulation.link(true);
        simulation.savesFail = false;
        simulation.topics.values().forEach(topic -> topic.refused = topic.stuck = false);
        simulation.run(600_000);
        for (Topic topic : simulation.topics.values()) {
            assertThat(topic.cursor).isEqualTo(topic.accepted);
            assertThat(faulty || topic.duplicates == 0)
                    .as("duplicates only after a failure")
                    .isTrue();
        }
        assertThat(simulation.health.error()).isNull();
        assertThat(simulation.memory.usedBytes()).isZero();
    }

    @Test
    void whileOtherClustersHoldAllMemoryOnlyLargeMessagesWait() {
        Simulation simulation = new Simulation(1, "", "large", "small");
        simulation.topics.get("large").messageBytes = 8 << 20;
        MemoryPool.Reservation others = simulation.memory.charge(64 << 20);
        simulation.accept("large", 3);
        simulation.accept("small", 100_000);

        for (int i = 0; i < 200; i++) {
            simulation.run(100);
            assertThat(simulation.memory.usedBytes() - others.bytes()).isLessThan(9 << 20);
        }
        assertThat(simulation.topics.get("small").cursor).isEqualTo(100_000);
        assertThat(simulation.topics.get("large").arrived).isZero();

        others.resize(40 << 20);
        simulation.run(5_000);
        assertThat(simulation.topics.get("large").cursor).isEqualTo(3);
    }

    @Test
    void deliveryResumesWithinFifteenSecondsOfTheLinkHealing() {
        for (int seed = 0; seed < 300; seed++) {
            Random random = new Random(seed);
            Simulation simulation = new Simulation(seed, "", "a");
            Topic topic = simulation.topics.get("a");
            simulation.roundTripMillis = 300;
            simulation.bytesPerMilli = 100;
            simulation.accept("a", 1_000_000);
            for (int flap = 0; flap < 4; flap++) {
                simulation.run(random.nextInt(3_000));
                simulation.link(false);
                simulation.run(random.nextInt(random.nextBoolean() ? 100 : 100_000));
                long before = topic.arrived + topic.duplicates;
                simulation.link(true);
                simulation.run(15_000);
                assertThat(topic.arrived + topic.duplicates).as("seed %d", seed).isGreaterThan(before);
            }
        }
    }

    @Test
    void aLaneThatKeepsFailingCostsTheOthersNothingFurther() {
        for (boolean silent : new boolean[] {false, true}) {
            Simulation simulation = new Simulation(1, "", "bad", "good");
            Topic good = simulation.topics.get("good");
            simulation.topics.get("bad").stuck = silent;
            simulation.topics.get("bad").refused = !silent;
            simulation.accept("bad", 100_000);
            simulation.run(30_000);
            for (int i = 0; i < 300; i++) {
                simulation.accept("good", 100);
                simulation.run(1_000);
                assertThat(good.cursor).isEqualTo(good.accepted);
            }
            assertThat(good.duplicates).isZero();
            assertThat(simulation.health.state()).isEqualTo(ClusterState.BLOCKED);
            assertThat(simulation.health.errorOf("good")).isNull();
        }
    }

    @Test
    void anAlarmOvertakesTenMillionReadingsWithinTwoSeconds() {
        Simulation simulation = new Simulation(1, "sluice.topic.alarms.priority=1", "alarms", "readings");
        simulation.roundTripMillis = 300;
        simulation.bytesPerMilli = 2_500;
        simulation.accept("readings", 10_000_000);
        simulation.run(60_000);
        simulation.accept("alarms", 1);
        simulation.run(2_000);
        assertThat(simulation.topics.get("alarms").arrived).isEqualTo(1);
        assertThat(simulation.wireBytes()).as("the link's use").isGreaterThan((long) (0.9 * 2_500 * 62_000));
    }

    @Test
    void probesThatWaitTheirTurnDoNotEndTheConnection() {
        String[] names = IntStream.range(0, 300).mapToObj(i -> "t" + i).toArray(String[]::new);
        Simulation simulation = new Simulation(1, "", names);
        simulation.probeMillis = 100;
        List.of(names).forEach(name -> simulation.accept(name, 1));
        simulation.run(60_000);
        assertThat(simulation.topics.values()).allMatch(topic -> topic.cursor == 1);
        assertThat(simulation.connections).isOne();
    }

    @Test
    void aProbeThatFailsAfterItsMessagesHaveExpiredLeavesNoError() {
        for (boolean silent : new boolean[] {false, true}) {
            Simulation simulation = new Simulation(1, "sluice.topic.a.ttl=1s", "a");
            Topic topic = simulation.topics.get("a");
            topic.expiresAt = 1_000;
            topic.refused = true;
            simulation.probeMillis = 2_000;
            simulation.link(!silent);
            simulation.accept("a", 10);
            simulation.run(60_000);
            assertThat(topic.cursor).isEqualTo(10);
            assertThat(simulation.health.error()).isNull();
        }
    }

    @Test
    void aPurgedLaneLosesItsErrorAndItsBackOff() {
        Simulation simulation = new Simulation(1, "", "mistyped");
        Topic topic = simulation.topics.get("mistyped");
        topic.refused = true;
        simulation.accept("mistyped", 10);
        simulation.run(TimeUnit.HOURS.toMillis(1));
        long attempts = topic.attempts;
        simulation.purge("mistyped", 10);
        simulation.run(1_000);
        assertThat(simulation.health.error()).isNull();
        assertThat(topic.attempts).isEqualTo(attempts);

        topic.refused = false;
        simulation.accept("mistyped", 1);
        simulation.run(1_000);
        assertThat(topic.cursor).isEqualTo(11);
    }

    @Test
    void theWireKeepsToItsRate() {
        for (int rate : new int[] {5_000, 100_000, 2_000_000}) {
            Simulation simulation = new Simulation(1, "sluice.cluster.c.max-rate=" + rate, "a");
            simulation.roundTripMillis = 300;
            simulation.run(60_000);
            simulation.accept("a", 10_000_000);
            simulation.run(30_000);
            assertThat(simulation.wireBytes() / 30.0 / rate).isBetween(0.9, 1.1);
        }
    }

    @Test
    void aSpentBudgetStopsAllButUrgentTopicsUntilItRenews() {
        Simulation simulation = new Simulation(1, "sluice.topic.alarms.priority=1", "alarms", "readings");
        Topic readings = simulation.topics.get("readings");
        simulation.budgetBytes = 3_000_000;
        simulation.accept("readings", 100_000);
        simulation.run(10_000);
        long spent = simulation.wireBytes();
        assertThat(spent).isBetween(3_000_000L, 3_020_000L);
        assertThat(simulation.isConnected()).isFalse();
        assertThat(simulation.health.state()).isEqualTo(ClusterState.OVER_BUDGET);

        simulation.flush();
        simulation.restart();
        simulation.run(600_000);
        assertThat(simulation.connections).isOne();

        simulation.accept("alarms", 500);
        simulation.run(10_000);
        assertThat(simulation.topics.get("alarms").cursor).isEqualTo(500);
        assertThat(simulation.wireBytes()).isEqualTo(spent + 500_000);

        simulation.budgetBytes = Long.MAX_VALUE;
        simulation.run(60_000);
        assertThat(readings.cursor).isEqualTo(100_000);
        assertThat(readings.duplicates).isZero();
    }

    @Test
    void aBudgetThatRunsOutDuringAnOutageEndsTheRetriesAndBecomesTheReason() {
        Simulation simulation = new Simulation(1, "", "a");
        simulation.link(false);
        simulation.accept("a", 10);
        simulation.run(60_000);
        assertThat(simulation.health.state()).isEqualTo(ClusterState.OFFLINE);

        simulation.budgetBytes = 0;
        int connections = simulation.connections;
        simulation.run(60_000);
        assertThat(simulation.connections).isEqualTo(connections);
        assertThat(simulation.health.error()).contains("monthly-budget");
    }

    @Test
    void aRefusedTopicIsTriedEverMoreRarelyAndAtOnceAfterAFlush() {
        Simulation simulation = new Simulation(1, "", "mistyped");
        Topic topic = simulation.topics.get("mistyped");
        topic.refused = true;
        simulation.accept("mistyped", 1);

        simulation.run(TimeUnit.DAYS.toMillis(1));
        assertThat(topic.attempts).isBetween(72L, 120L);

        topic.refused = false;
        simulation.flush();
        simulation.run(1_000);
        assertThat(topic.cursor).isOne();
    }
}
