package dev.sluice.upstream.pulsar.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.runtime.TimeSource;
import dev.sluice.upstream.pulsar.client.PulsarErrors;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TopicWriterTest {
    private static final int SEEDS = 150;

    @Test
    void crashesCutsAndFailedStorageNeitherLoseNorRepeatNorReorder() {
        for (int seed = 0; seed < SEEDS; seed++) {
            ProducerSimulation simulation = runWithFailures(seed, false);
            assertThat(storedPositions(simulation)).as("seed %d", seed).doesNotHaveDuplicates();
            assertThat(simulation.broker.stored.values())
                    .as("seed %d", seed)
                    .allSatisfy(partition -> assertThat(partition).isSorted());
        }
    }

    @Test
    void aSizeLimitThatIsLoweredAtAnyMomentLosesNothing() {
        for (int seed = 0; seed < SEEDS; seed++) {
            runWithFailures(seed, true);
        }
    }

    /** Checks that each message is either stored, or too large and a dead letter. */
    private static ProducerSimulation runWithFailures(int seed, boolean lowersLimit) {
        Random random = new Random(seed);
        ProducerSimulation simulation = new ProducerSimulation(random);
        simulation.broker.partitions = random.nextInt(4);
        simulation.broker.sizeLimit = lowersLimit || random.nextBoolean() ? 20_000 : 2_500;
        for (int round = 0; round < 30; round++) {
            simulation.append(() -> random.nextInt(40) == 0 ? random.nextInt(5_000) : random.nextInt(200));
            simulation.storageStalled = random.nextInt(5) == 0;
            if (lowersLimit && random.nextInt(6) == 0) {
                simulation.broker.sizeLimit = Math.max(600, simulation.broker.sizeLimit / 3);
            }
            simulation.run(random.nextInt(5) == 0 ? 2_000 : random.nextInt(60));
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
        Set<Long> missing =
                LongStream.range(0, simulation.valueSizes.size()).boxed().collect(Collectors.toSet());
        missing.removeAll(Set.copyOf(storedPositions(simulation)));
        missing.removeAll(simulation.deadLetters);
        assertThat(missing).as("lost with seed %d", seed).isEmpty();
        assertThat(simulation.deadLetters)
                .as("seed %d", seed)
                .allMatch(
                        position -> simulation.valueSizes.get(position.intValue()) > simulation.broker.sizeLimit - 250);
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
    void aProofThatASlowLinkCannotCarryIsGivenUp() {
        ProducerSimulation simulation = new ProducerSimulation(new Random(1));
        Iterator<Integer> sizes = Stream.concat(Stream.of(200_000, 10, 200_000), Stream.generate(() -> 10))
                .iterator();
        simulation.append(sizes::next);
        assertThat(simulation.drain()).isTrue();
        simulation.run(1_000);
        simulation.storageStalled = true;
        simulation.append(sizes::next);
        simulation.run(1_000);
        simulation.crash();

        simulation.slowLink = true;
        simulation.storageStalled = false;
        assertThat(simulation.drain()).isTrue();
        assertThat(storedPositions(simulation).stream().distinct()).hasSameSizeAs(simulation.valueSizes);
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

    private static List<Long> storedPositions(ProducerSimulation simulation) {
        return simulation.broker.stored.values().stream().flatMap(List::stream).toList();
    }
}
