package dev.sluice.upstream.kafka.produce;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.StoreFixture;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.testing.Harness;
import dev.sluice.upstream.kafka.client.CompressionFallback;
import dev.sluice.upstream.kafka.produce.ProducerSimulation.Lane;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.CompressionType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** All times are simulated. The simulation itself checks that only stored messages are acknowledged, and in order. */
class SenderTest {
    private static final Logger FALLBACKS = Logger.getLogger(CompressionFallback.class.getName());

    @BeforeAll
    static void prepare() {
        StoreFixture.loadNativeLibraries();
        FALLBACKS.setLevel(Level.OFF);
    }

    @ParameterizedTest
    @ValueSource(strings = {"at-least-once", "exactly-once"})
    void everyMessageIsStoredOnceAndInOrderAfterAnyHistoryOfFailures(String delivery) {
        for (int seed = 0; seed < Harness.rounds(150, 5_000); seed++) {
            try {
                runHistory(seed, delivery);
            } catch (AssertionError | RuntimeException | InterruptedException e) {
                throw new AssertionError("seed " + seed, e);
            }
        }
    }

    private static void runHistory(int seed, String delivery) throws InterruptedException {
        Random random = new Random(seed);
        String settings = "delivery=" + delivery + "\nwindow=16K\ncompression=" + (seed % 5 == 0 ? "zstd" : "none")
                + (seed % 3 == 0 ? "\ntopic-template=shared" : "");
        ProducerSimulation simulation = new ProducerSimulation(random, settings, "a", "b");
        SimulatedKafka kafka = simulation.kafka;
        kafka.namesInvalidRecords = random.nextBoolean();
        kafka.refusedCodecs.addAll(seed % 10 == 0 ? Set.of(CompressionType.ZSTD, CompressionType.GZIP) : Set.of());
        for (int step = 0; step < 40; step++) {
            String topic = random.nextBoolean() ? "a" : "b";
            switch (random.nextInt(16)) {
                case 0 -> {
                    simulation.linkUp = false;
                    Optional.ofNullable(simulation.transport).ifPresent(SimulatedTransport::breakAll);
                }
                case 1, 2, 3 -> simulation.linkUp = true;
                case 4, 5 ->
                    Optional.ofNullable(simulation.transport)
                            .ifPresent(transport -> transport.breakConnection(
                                    SimulatedKafka.address(random.nextInt(SimulatedKafka.BROKERS))));
                case 6 -> kafka.moveLeaders();
                case 7 -> kafka.errorRate = random.nextBoolean() ? 0 : 0.15;
                case 8 -> {
                    if (!kafka.shortOfReplicas.remove(topic)) {
                        kafka.shortOfReplicas.add(topic);
                    }
                }
                case 9 -> {
                    if (delivery.equals("exactly-once")) {
                        (random.nextBoolean() ? (Runnable) simulation::crash : (Runnable) kafka::timeOutTransactions)
                                .run();
                    }
                }
                default -> accept(simulation, topic, 1 + random.nextInt(120), random);
            }
            simulation.run(random.nextInt(random.nextInt(4) == 0 ? 10_000 : random.nextBoolean() ? 30 : 1_000));
        }
        simulation.linkUp = true;
        kafka.errorRate = 0;
        kafka.shortOfReplicas.clear();
        for (int minute = 0; minute < 60 && !simulation.isDrained(); minute++) {
            simulation.run(60_000);
        }
        assertEachOnceAndInOrder(simulation);
    }

    /** A value is its kind, its topic and its position. A few are invalid, and a few too large in any codec. */
    private static void accept(ProducerSimulation simulation, String topic, int count, Random random) {
        List<String> values = simulation.lanes.get(topic).values;
        for (int i = 0; i < count; i++) {
            String kind =
                    switch (random.nextInt(300)) {
                        case 0 -> SimulatedKafka.INVALID;
                        case 1 -> "large" + new BigInteger(2 * 8 * SimulatedKafka.MAX_BATCH_BYTES, random).toString(16);
                        default -> "good";
                    };
            values.add(kind + " " + topic + " " + values.size());
        }
    }

    private static void assertEachOnceAndInOrder(ProducerSimulation simulation) {
        assertThat(simulation.isDrained()).as("drained").isTrue();
        simulation.lanes.forEach((topic, lane) -> {
            List<Long> arrived = new ArrayList<>();
            for (List<String> partition : simulation.kafka.committed()) {
                List<Long> positions = partition.stream()
                        .map(value -> value.split(" "))
                        .filter(parts -> parts[1].equals(topic))
                        .map(parts -> Long.valueOf(parts[2]))
                        .toList();
                if (simulation.hasExceededKeptBytes) {
                    positions = positions.stream().distinct().toList();
                }
                assertThat(positions).as("a partition's order").isSorted();
                arrived.addAll(positions);
            }
            Map<Boolean, List<Long>> byGood = LongStream.range(0, lane.values.size())
                    .boxed()
                    .collect(Collectors.partitioningBy(
                            position -> lane.values.get(position.intValue()).startsWith("good")));
            assertThat(arrived.stream().sorted().toList()).isEqualTo(byGood.get(true));
            assertThat(List.copyOf(lane.deadLetters)).isEqualTo(byGood.get(false));
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"at-least-once", "exactly-once"})
    void aTopicThatIsShortOfReplicasIsNamedAndHoldsUpNoOther(String delivery) throws InterruptedException {
        ProducerSimulation simulation = new ProducerSimulation(new Random(1), "delivery=" + delivery, "bad", "good");
        simulation.kafka.shortOfReplicas.add("bad");
        Lane good = simulation.lanes.get("good");
        simulation.lanes.get("bad").values.add("good bad 0");

        for (int i = 0; i < 50; i++) {
            good.values.add("good good " + i);
            simulation.run(15_000);
            assertThat(good.cursor).isEqualTo(i + 1);
            assertThat(good.error).isNull();
        }

        assertThat(simulation.lanes.get("bad").error).contains("too few replicas");
    }

    @ParameterizedTest
    @EnumSource(names = {"NOT_ENOUGH_REPLICAS", "NOT_ENOUGH_REPLICAS_AFTER_APPEND"})
    void topicsThatKeepFailingKeepAtMostAWindowOfBatches(Errors error) throws InterruptedException {
        String[] topics = IntStream.range(0, 100).mapToObj(i -> "t" + i).toArray(String[]::new);
        ProducerSimulation simulation = new ProducerSimulation(new Random(1), "window=16K\ncompression=none", topics);
        simulation.lanes.forEach((topic, lane) -> lane.values.add("good " + topic + " 0"));
        simulation.run(60_000);
        assertThat(simulation.isDrained()).isTrue();

        simulation.kafka.replicasError = error;
        simulation.kafka.shortOfReplicas.addAll(List.of(topics));
        simulation.lanes.forEach((topic, lane) -> lane.values.add("good" + "x".repeat(1_000) + " " + topic + " 1"));
        simulation.run(60_000);

        // The other topics are in the middle of an attempt, which the dispatcher's window limits.
        List<String> failed = Stream.of(topics)
                .filter(topic -> !simulation.lanes.get(topic).ready)
                .toList();
        assertThat(failed).hasSizeGreaterThan(20);
        assertThat(failed.stream().mapToLong(simulation::keptBytes).sum()).isLessThan(18 << 10);
    }

    @Test
    void aBatchInDoubtIsNotKeptOnceItsMessagesArePurged() throws InterruptedException {
        ProducerSimulation simulation = new ProducerSimulation(new Random(1), "", "a");
        Lane lane = simulation.lanes.get("a");
        lane.values.add("good a 0");
        simulation.run(60_000);
        simulation.kafka.replicasError = Errors.NOT_ENOUGH_REPLICAS_AFTER_APPEND;
        simulation.kafka.shortOfReplicas.add("a");
        lane.values.add("good a 1");
        simulation.run(60_000);
        assertThat(simulation.keptBytes("a")).isPositive();

        lane.purged = new PositionRange(1, 2);
        simulation.run(60_000);
        assertThat(simulation.keptBytes("a")).isZero();
    }

    @Test
    void aTopicThatIsBeingCreatedIsNeverNacked() throws InterruptedException {
        ProducerSimulation simulation = new ProducerSimulation(new Random(1), "", "a");
        accept(simulation, "a", 20, new Random(2));

        simulation.run(20_000);

        assertEachOnceAndInOrder(simulation);
        assertThat(simulation.topicFailures).isZero();
    }
}
