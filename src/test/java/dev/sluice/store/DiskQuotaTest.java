package dev.sluice.store;

import static dev.sluice.store.StoreFixture.A_AND_B;
import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.message;
import static dev.sluice.store.StoreFixture.sequenced;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.state.ProducerSequenceStore;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiskQuotaTest {
    private static final String SMALL_TOPIC = A_AND_B + "sluice.topic.t.max-size=1M\n";
    private static final String DROP_OLDEST = "sluice.topic.t.when-full=drop-oldest\n";

    private final Random random = new Random(1);

    @TempDir
    Path folder;

    @Test
    void aMirrorsRowsAreAdmittedWhenTheQuotaExceedsTheDisk() {
        try (StoreFixture fixture = new StoreFixture(folder, "sluice.store.max-size=1000T")) {
            assertThat(fixture.store.update(commit -> fixture.store.admission().admitMirrorRows(commit, 1, 1_000)))
                    .succeedsWithin(Duration.ofMinutes(1));
        }
    }

    @Test
    void aFullTopicRefusesAloneAndUntilItIsDrained() {
        try (StoreFixture fixture = new StoreFixture(folder, SMALL_TOPIC)) {
            IntStream.range(0, 9).forEach(i -> fixture.send(noise()));
            fixture.send(noise().deliverAfter(Duration.ofHours(1)));
            fixture.reopen(SMALL_TOPIC);
            assertThatThrownBy(() -> fixture.send(noise()))
                    .isInstanceOf(StoreFullException.class)
                    .hasMessageContaining("sluice.topic.t.max-size");
            fixture.saveTablesAndTrim();
            assertThat(fixture.stored()).hasSize(9);
            assertThat(fixture.send("other", List.of(noise().build())).count()).isEqualTo(1);

            fixture.deliver("a");
            fixture.deliver("b");
            fixture.saveTablesAndTrim();
            assertThat(fixture.send(noise()).firstPosition()).isEqualTo(9);
        }
    }

    @Test
    void retainedMessagesAreEvictedAtTheTopicsSizeLimit() {
        try (StoreFixture fixture = new StoreFixture(folder, SMALL_TOPIC + "sluice.topic.t.clusters=none")) {
            for (int i = 0; i < 30; i++) {
                fixture.send(noise());
                fixture.saveTablesAndTrim();
            }
            assertThat(fixture.stored()).hasSize(9);
            assertThat(fixture.store.topic(TOPIC).evicted()).isEqualTo(21);
        }
    }

    @Test
    void dropOldestCountsOnlyEachClustersPendingMessages() {
        try (StoreFixture fixture = new StoreFixture(folder, SMALL_TOPIC + DROP_OLDEST)) {
            fixture.send(
                    message("0"),
                    message("1").replicationClusters(List.of("b")),
                    message("2"),
                    message("3").replicationClusters(List.of("a")));
            fixture.store
                    .update(commit -> Lanes.advance(commit, "a", new Lanes.Progress(TOPIC, 1, 1, 0, 0, 0)))
                    .join();
            IntStream.range(0, 20).forEach(i -> fixture.send(noise()));
            fixture.saveTablesAndTrim();
            // An ack that comes after its messages were dropped changes nothing.
            fixture.store
                    .update(commit -> Lanes.advance(commit, "a", new Lanes.Progress(TOPIC, 3, 2, 0, 0, 0)))
                    .join();

            assertThat(fixture.stored()).hasSize(9).last().matches(newest -> newest.getPosition() == 23);
            assertThat(List.of(fixture.lane("a"), fixture.lane("b")))
                    .extracting(lane ->
                            List.of(lane.count(LaneCounter.DELIVERED), lane.count(LaneCounter.DROPPED), lane.pending()))
                    .containsExactly(List.of(1L, 2L + 11, 9L), List.of(0L, 3L + 11, 9L));
        }
    }

    @Test
    void dropOldestRespectsAFirmHold() {
        try (StoreFixture fixture = new StoreFixture(folder, SMALL_TOPIC + DROP_OLDEST)) {
            fixture.store.follow(TOPIC, 3);
            IntStream.range(0, 20).forEach(i -> fixture.send(noise()));
            fixture.saveTablesAndTrim();
            assertThat(fixture.stored()).hasSize(17);
        }
    }

    @Test
    void requestsWaitInOrderWhileRoomIsMadeAndAreRefusedOnlyWhenNothingIsLeftToDrop() {
        try (StoreFixture fixture = new StoreFixture(folder, A_AND_B + DROP_OLDEST + "sluice.store.max-size=4M")) {
            fixture.store.startTrimming();
            IntStream.range(0, 60).forEach(i -> fixture.send(noise()));
            List<CompletableFuture<Long>> positions = IntStream.range(0, 40)
                    .mapToObj(i -> {
                        AppendRequestBuilder sale = fixture.intake.begin("sales", 1);
                        sale.add((i % 2 == 0 ? noise() : message("small")).build());
                        return sale.commit().thenApply(result -> result.firstPosition());
                    })
                    .toList();
            assertThat(positions)
                    .extracting(CompletableFuture::join)
                    .isEqualTo(LongStream.range(0, 40).boxed().toList());

            assertThatThrownBy(
                            () -> IntStream.range(0, 20).forEach(i -> fixture.send("sales", List.of(noise().build()))))
                    .isInstanceOf(StoreFullException.class);
            // The last messages stay if dropping them would not make room for the request and the small topics' share.
            // Up to six may stay, depending on how much a flush occupies at that moment.
            assertThat(fixture.lane("a").count(LaneCounter.DROPPED)).isBetween(54L, 60L);
            assertThat(fixture.store.topic("sales").lanes().get("a").count(LaneCounter.DROPPED))
                    .isZero();
        }
    }

    @Test
    void topicsAndNamedProducersHaveALimit() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.store
                    .update(commit -> {
                        IntStream.range(1, 20_000).forEach(i -> commit.append("topic-" + i, StoreFixture.chunk("m")));
                        ProducerSequenceStore sequences = fixture.store.producerSequences();
                        for (int i = 1; i < ProducerSequenceStore.MAX_NAMED_PRODUCERS; i++) {
                            var producer = new ProducerSequenceStore.Producer(TOPIC, "p" + i, false);
                            sequences.advance(
                                    commit,
                                    producer,
                                    sequences.stateBeforeSend(commit, producer),
                                    null,
                                    0,
                                    new byte[0]);
                        }
                    })
                    .join();
            fixture.send(TOPIC, List.of(sequenced(message("m"), "last", 0)));
            List<Message> oneMore = List.of(sequenced(message("m"), "one-more", 0));
            assertThatThrownBy(
                            () -> fixture.send("one-more", List.of(message("m").build())))
                    .hasMessageContaining("20000 topics");
            assertThatThrownBy(() -> fixture.send(TOPIC, oneMore)).hasMessageContaining("100000 named producers");
            fixture.send(TOPIC, List.of(sequenced(message("m"), "last", 1)));

            fixture.intake.resetProducer(TOPIC, "last").join();
            assertThat(fixture.send(TOPIC, oneMore).count()).isEqualTo(1);
        }
    }

    private MessageBuilder noise() {
        byte[] noise = new byte[100_000];
        random.nextBytes(noise);
        return Message.builder().value(noise);
    }
}
