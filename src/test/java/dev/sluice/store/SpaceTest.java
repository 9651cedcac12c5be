package dev.sluice.store;

import static dev.sluice.store.Rig.A_AND_B;
import static dev.sluice.store.Rig.TOPIC;
import static dev.sluice.store.Rig.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.Submission;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpaceTest {
    private static final String SMALL_TOPIC = A_AND_B + "sluice.topic.t.max-size=1M\n";
    private static final String DROP_OLDEST = "sluice.topic.t.when-full=drop-oldest\n";

    private final Random random = new Random(1);

    @TempDir
    Path folder;

    @Test
    void aMirrorLeavesSendersAPartOfTheRoomThatThereIsAndNotOfTheQuota() {
        try (Rig rig = new Rig(folder, "sluice.store.max-size=1000T")) {
            assertThat(rig.store.update(commit -> commit.admitRows(1_000))).succeedsWithin(Duration.ofMinutes(1));
        }
    }

    @Test
    void aFullTopicRefusesAloneAndUntilItIsDrained() {
        try (Rig rig = new Rig(folder, SMALL_TOPIC)) {
            IntStream.range(0, 9).forEach(i -> rig.send(noise()));
            rig.send(noise().deliverAfter(Duration.ofHours(1)));
            rig.reopen(SMALL_TOPIC);
            assertThatThrownBy(() -> rig.send(noise()))
                    .isInstanceOf(StoreFullException.class)
                    .hasMessageContaining("sluice.topic.t.max-size");
            rig.tidy();
            assertThat(rig.stored()).hasSize(9);
            assertThat(rig.send("other", List.of(noise().build())).count()).isEqualTo(1);

            rig.deliver("a");
            rig.deliver("b");
            rig.tidy();
            assertThat(rig.send(noise()).firstPosition()).isEqualTo(9);
        }
    }

    @Test
    void whatATopicMerelyRetainsGivesWayWithinItsOwnSize() {
        try (Rig rig = new Rig(folder, SMALL_TOPIC + "sluice.topic.t.clusters=none")) {
            for (int i = 0; i < 30; i++) {
                rig.send(noise());
                rig.tidy();
            }
            assertThat(rig.stored()).hasSize(9);
            assertThat(rig.store.topic(TOPIC).shed()).isEqualTo(21);
        }
    }

    @Test
    void dropOldestCountsForEachClusterExactlyWhatItHadYetToGet() {
        try (Rig rig = new Rig(folder, SMALL_TOPIC + DROP_OLDEST)) {
            rig.send(
                    message("0"),
                    message("1").replicationClusters(List.of("b")),
                    message("2"),
                    message("3").replicationClusters(List.of("a")));
            rig.store
                    .update(commit -> rig.store.lanes().advance(commit, "a", new Lanes.Progress(TOPIC, 1, 1, 0, 0)))
                    .join();
            IntStream.range(0, 20).forEach(i -> rig.send(noise()));
            rig.tidy();
            // An ack that comes after its messages were dropped changes nothing.
            rig.store
                    .update(commit -> rig.store.lanes().advance(commit, "a", new Lanes.Progress(TOPIC, 3, 2, 0, 0)))
                    .join();

            assertThat(rig.stored()).hasSize(9).last().matches(newest -> newest.getPosition() == 23);
            assertThat(List.of(rig.lane("a"), rig.lane("b")))
                    .extracting(
                            lane -> List.of(lane.count(Counter.DELIVERED), lane.count(Counter.DROPPED), lane.pending()))
                    .containsExactly(List.of(1L, 2L + 11, 9L), List.of(0L, 3L + 11, 9L));
        }
    }

    @Test
    void dropOldestTakesNothingThatATableHasYetToSave() {
        try (Rig rig = new Rig(folder, SMALL_TOPIC + DROP_OLDEST)) {
            rig.store.holdLog(topic -> 3);
            IntStream.range(0, 20).forEach(i -> rig.send(noise()));
            rig.tidy();
            assertThat(rig.stored()).hasSize(17);
        }
    }

    @Test
    void requestsWaitInOrderWhileRoomIsMadeAndAreRefusedOnlyWhenNothingIsLeftToDrop() {
        try (Rig rig = new Rig(folder, A_AND_B + DROP_OLDEST + "sluice.store.max-size=4M")) {
            rig.store.startTrimming();
            IntStream.range(0, 60).forEach(i -> rig.send(noise()));
            List<CompletableFuture<Long>> positions = IntStream.range(0, 40)
                    .mapToObj(i -> {
                        Submission sale = rig.intake.begin("sales", 1);
                        sale.add((i % 2 == 0 ? noise() : message("small")).build());
                        return sale.commit().thenApply(receipt -> receipt.firstPosition());
                    })
                    .toList();
            assertThat(positions)
                    .extracting(CompletableFuture::join)
                    .isEqualTo(LongStream.range(0, 40).boxed().toList());

            assertThatThrownBy(() -> IntStream.range(0, 20).forEach(i -> rig.send("sales", List.of(noise().build()))))
                    .isInstanceOf(StoreFullException.class);
            assertThat(rig.lane("a").count(Counter.DROPPED)).isEqualTo(60);
            assertThat(rig.store.topic("sales").lanes().get("a").count(Counter.DROPPED))
                    .isZero();
        }
    }

    @Test
    void topicsAndNamedProducersHaveALimit() {
        try (Rig rig = new Rig(folder, "")) {
            rig.store
                    .update(commit -> {
                        IntStream.range(1, Store.MAX_TOPICS).forEach(i -> commit.topic("topic-" + i));
                        for (int i = 1; i < Marks.MAX_NAMED; i++) {
                            rig.store.marks().raise(commit, new Marks.Producer(TOPIC, "p" + i, false), 0, new byte[0]);
                        }
                    })
                    .join();
            rig.send(TOPIC, List.of(message("m").build().from("last", 0)));
            List<Message> oneMore = List.of(message("m").build().from("one-more", 0));
            assertThatThrownBy(() -> rig.send("one-more", List.of(message("m").build())))
                    .hasMessageContaining("20000 topics");
            assertThatThrownBy(() -> rig.send(TOPIC, oneMore)).hasMessageContaining("100000 named producers");
            rig.send(TOPIC, List.of(message("m").build().from("last", 1)));

            rig.intake.resetMark(TOPIC, "last").join();
            assertThat(rig.send(TOPIC, oneMore).count()).isEqualTo(1);
        }
    }

    private MessageBuilder noise() {
        byte[] noise = new byte[100_000];
        random.nextBytes(noise);
        return Message.builder().value(noise);
    }
}
