package dev.sluice.upstream.pulsar.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.TimeSource;
import dev.sluice.testing.Harness;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class TopicWriterTest {
    private static final int SEEDS = Harness.rounds(150, 5_000);
    private static final int MIN_LIMIT = 600;

    @Test
    void crashesCutsAndFailedStorageNeitherLoseNorRepeatNorReorder() {
        for (int seed = 0; seed < SEEDS; seed++) {
            ProducerSimulation simulation = runWithFailures(seed, (broker, random) -> {});
            assertThat(simulation.broker.storedMarkers).as("seed %d", seed).isZero();
            assertThat(storedPositions(simulation)).as("seed %d", seed).doesNotHaveDuplicates();
            assertThat(simulation.broker.stored.values())
                    .as("seed %d", seed)
                    .allSatisfy(partition -> assertThat(partition).isSorted());
        }
    }

    @Test
    void aSizeLimitThatIsLoweredAndRaisedAtAnyMomentLosesNothing() {
        for (int seed = 0; seed < SEEDS; seed++) {
            runWithFailures(seed, TopicWriterTest::changeLimit);
        }
    }

    @Test
    void norDoesItWhileDeduplicationIsTurnedOnAndOff() {
        for (int seed = 0; seed < SEEDS; seed++) {
            runWithFailures(seed, (broker, random) -> {
                changeLimit(broker, random);
                if (random.nextInt(12) == 0) {
                    broker.toggleDeduplication();
                }
            });
        }
    }

    @Test
    void aBrokerThatDoesNotDeduplicateGetsNoFences() {
        for (int seed = 0; seed < SEEDS; seed++) {
            ProducerSimulation simulation = runWithFailures(seed, (broker, random) -> broker.deduplicates = false);
            assertThat(simulation.broker.storedMarkers).as("seed %d", seed).isZero();
        }
    }

    private static void changeLimit(SimulatedBroker broker, Random random) {
        broker.sizeLimit = random.nextInt(3) == 0 ? MIN_LIMIT + random.nextInt(2_000) : 20_000;
    }

    /** Checks that each message is either stored, or was too large and is a dead letter. */
    private static ProducerSimulation runWithFailures(int seed, BiConsumer<SimulatedBroker, Random> reconfigure) {
        Random random = new Random(seed);
        ProducerSimulation simulation = new ProducerSimulation(random);
        simulation.broker.partitions = random.nextInt(4);
        simulation.broker.sizeLimit = random.nextBoolean() ? 20_000 : 2_500;
        int lowestLimit = simulation.broker.sizeLimit;
        for (int round = 0; round < 30; round++) {
            simulation.append(() -> random.nextInt(40) == 0 ? random.nextInt(5_000) : random.nextInt(200));
            simulation.storageStalled = random.nextInt(5) == 0;
            reconfigure.accept(simulation.broker, random);
            simulation.run(random.nextInt(5) == 0 ? 2_000 : random.nextInt(60));
            lowestLimit = Math.min(lowestLimit, simulation.broker.sizeLimit);
            switch (random.nextInt(10)) {
                case 0, 1 -> simulation.crash();
                case 2 -> simulation.cutLink();
                case 3 -> simulation.restartBroker();
                case 4 -> simulation.broker.partitions += simulation.broker.partitions > 0 ? 1 : 0;
                default -> {}
            }
        }
        simulation.storageStalled = false;
        assertThat(simulation.drain())
                .as("seed %d drains, with %s", seed, simulation.nacks)
                .isTrue();
        assertThat(missing(simulation)).as("lost with seed %d", seed).isEmpty();
        int largestThatAlwaysFits = lowestLimit - 250;
        assertThat(simulation.deadLetters)
                .as("seed %d", seed)
                .allMatch(position -> simulation.valueSizes.get(position.intValue()) > largestThatAlwaysFits);
        return simulation;
    }

    @Test
    void whatTheBrokerHasReceivedButNotStoredIsNotAcknowledged() {
        ProducerSimulation simulation = new ProducerSimulation(new Random(1));
        simulation.storageStalled = true;
        simulation.append(() -> 10);
        simulation.run(1_000);
        simulation.cutLink();
        simulation.run(20_000);
        assertThat(simulation.acked()).isZero();
        assertThat(simulation.nacks)
                .isNotEmpty()
                .containsOnly(PulsarErrors.storageStalled().reason());

        simulation.restartBroker();
        simulation.storageStalled = false;
        assertStoresEachOnce(simulation);
    }

    @Test
    void stalledStorageIsNamedAsTheCauseAndRepeatsNothingEvenWithoutDeduplication() {
        ProducerSimulation simulation = new ProducerSimulation(new Random(1));
        simulation.broker.deduplicates = false;
        simulation.storageStalled = true;
        simulation.append(() -> 10);
        simulation.run(60_000);
        assertThat(simulation.nacks)
                .isNotEmpty()
                .containsOnly(PulsarErrors.storageStalled().reason());

        simulation.storageStalled = false;
        assertStoresEachOnce(simulation);
    }

    @Test
    void nothingIsPublishedUntilTheClockIsSet() {
        ProducerSimulation simulation = new ProducerSimulation(new Random(1));
        simulation.wallClock = 60_000;
        simulation.append(() -> 10);
        simulation.run(2_000);
        assertThat(simulation.broker.stored).isEmpty();
        assertThat(simulation.nacks).first().asString().contains("clock is not set");

        simulation.wallClock = TimeSource.EARLIEST_PLAUSIBLE;
        assertStoresEachOnce(simulation);
    }

    @Test
    void aRefusalThatIsLostIsFoundEvenIfTheLimitIsRaisedAgain() {
        for (int millis = 1; millis < 60; millis++) {
            for (boolean deduplicatesAtFirst : List.of(true, false)) {
                ProducerSimulation simulation = new ProducerSimulation(new Random(millis));
                simulation.broker.deduplicates = deduplicatesAtFirst;
                IntSupplier oneLarge = () -> simulation.valueSizes.size() % 25 == 0 ? 5_000 : 10;
                for (int i = 0; i < 4; i++) {
                    simulation.append(oneLarge);
                }
                assertThat(simulation.drain()).isTrue();

                simulation.broker.deduplicates = true;
                simulation.broker.sizeLimit = 4_000;
                simulation.append(oneLarge);
                simulation.run(millis);
                simulation.crash();
                simulation.broker.sizeLimit = 20_000;
                assertThat(simulation.drain()).isTrue();
                assertThat(missing(simulation)).as("crash after %d ms", millis).isEmpty();
            }
        }
    }

    @Test
    void producerNamesKeepTheirReleasedForm() {
        assertThat(new Route(7, 3, "java-string", 2).producerName("edge", "hq", 0xAB))
                .isEqualTo("sluice-edge-hq-00000000000000ab-java-string-3-2");
    }

    private static void assertStoresEachOnce(ProducerSimulation simulation) {
        assertThat(simulation.drain()).isTrue();
        assertThat(storedPositions(simulation))
                .isEqualTo(LongStream.range(0, simulation.valueSizes.size())
                        .boxed()
                        .toList());
    }

    private static Set<Long> missing(ProducerSimulation simulation) {
        Set<Long> missing =
                LongStream.range(0, simulation.valueSizes.size()).boxed().collect(Collectors.toSet());
        missing.removeAll(Set.copyOf(storedPositions(simulation)));
        missing.removeAll(simulation.deadLetters);
        return missing;
    }

    private static List<Long> storedPositions(ProducerSimulation simulation) {
        return simulation.broker.stored.values().stream().flatMap(List::stream).toList();
    }
}
