package dev.sluice.store;

import static dev.sluice.store.Rig.A_AND_B;
import static dev.sluice.store.Rig.TOPIC;
import static dev.sluice.store.Rig.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.Receipt;
import dev.sluice.intake.Submission;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.Page;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoreTest {
    private final Random random = new Random(1);

    @TempDir
    Path folder;

    @Test
    void requestsThatArriveTogetherShareABatchAndASyncAndWaitForIt() {
        try (Rig rig = new Rig(folder, "")) {
            Semaphore gate = new Semaphore(0);
            long syncs = rig.store.syncs();
            var held = rig.store.update(commit -> gate.acquireUninterruptibly());
            List<CompletableFuture<Long>> syncsAtAnswer = new ArrayList<>();
            for (int i = 0; i < 50; i++) {
                Submission one = rig.intake.begin(TOPIC, 1);
                one.add(message("m" + i).build());
                syncsAtAnswer.add(one.commit().thenApply(receipt -> rig.store.syncs()));
            }
            gate.release();
            held.join();

            assertThat(syncsAtAnswer).extracting(CompletableFuture::join).containsOnly(syncs + 1);
            List<Batch> batches = new ArrayList<>();
            rig.store.read(rig.store.topic(TOPIC), 0, batches::add);
            assertThat(batches).singleElement().extracting(Batch::end).isEqualTo(50L);
        }
    }

    @Test
    void aChangeThatBreaksLeavesNoTrace() {
        try (Rig rig = new Rig(folder, "")) {
            ChunkBuilder chunk = new ChunkBuilder(List.of(), name -> true, 1);
            chunk.add(message("lost").build());
            assertThat(rig.store.update(commit -> {
                        commit.append(TOPIC, chunk.take());
                        throw new StoreException("a bug");
                    }))
                    .failsWithin(Duration.ofMinutes(1));
            assertThat(rig.send(message("kept")).firstPosition()).isZero();
            assertThat(rig.values()).containsExactly("kept");
        }
    }

    @Test
    void idsDifferBetweenTopicsAndRuns() {
        try (Rig rig = new Rig(folder, "")) {
            rig.send(message("first"));
            rig.send("other", List.of(message("first").build()));
            rig.reopen("");
            rig.send(message("second"));
            List<Long> runs = new ArrayList<>();
            rig.store.topics().forEach(topic -> rig.store.read(topic, 0, batch -> runs.add(batch.run())));
            assertThat(runs).hasSize(3).doesNotHaveDuplicates();
        }
    }

    @Test
    void messagesAcceptedWithNoClusterAreBoundAtTheFirstStartThatHasOne() {
        try (Rig rig = new Rig(folder, "")) {
            rig.send(message("early"), message("delayed").deliverAfter(Duration.ofHours(1)));
            rig.reopen("");
            rig.tidy();
            rig.reopen("sluice.cluster.a.servers=a:1");
            rig.reopen(A_AND_B);
            rig.pass(3_600_001);
            rig.tidy();
            assertThat(rig.lane("a").pending()).isEqualTo(2);
            assertThat(rig.lane("b")).isNull();
            assertThat(rig.values()).containsExactly("early", "delayed");

            rig.reopen("");
            rig.send(message("unbound again"));
            rig.reopen("sluice.cluster.b.servers=b:1");
            assertThat(List.of(rig.lane("a").pending(), rig.lane("b").pending()))
                    .containsExactly(2L, 1L);
            rig.deliver("b");
            rig.tidy();
            assertThat(rig.values()).containsExactly("early", "delayed");
        }
    }

    @Test
    void retentionKeepsDeliveredMessagesForItsTime() {
        try (Rig rig = new Rig(folder, A_AND_B + "sluice.topic.t.retention=1h\nsluice.topic.t.clusters=a")) {
            rig.send(message("m"));
            rig.deliver("a");
            rig.pass(3_599_000);
            rig.step(Duration.ofDays(365).toMillis());
            rig.tidy();
            assertThat(rig.values()).containsExactly("m");
            rig.pass(1_000);
            rig.tidy();
            assertThat(rig.values()).isEmpty();
        }
    }

    @Test
    void aReaderHoldsTrimmingBackForAWhileAndIsThenToldOfTheGap() {
        try (Rig rig = new Rig(folder, A_AND_B + "sluice.topic.t.clusters=a");
                LogReader reader = rig.store.newReader(TOPIC, null)) {
            rig.send(message("0"), message("1"));
            rig.deliver("a");
            rig.tidy();
            assertThat(rig.values()).hasSize(2);

            rig.pass(Trimmer.READER_HOLD_MILLIS);
            rig.tidy();
            rig.send(message("2"));
            Page page = reader.next(10, Long.MAX_VALUE);
            assertThat(List.of(page.gapStart(), page.gapEnd())).containsExactly(0L, 2L);
            assertThat(page.messages()).extracting(Message::getText).containsExactly("2");
        }
    }

    @Test
    void aFullStoreRefusesUntilItIsDrained() {
        try (Rig rig = new Rig(folder, A_AND_B + "sluice.store.max-size=4M\nsluice.topic.t.clusters=a")) {
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 100; i++) {
                            sendNoise(rig, TOPIC);
                            rig.tidy();
                        }
                    })
                    .isInstanceOf(StoreFullException.class);
            assertThat(rig.stored()).hasSize((int) rig.lane("a").pending()).hasSizeBetween(25, 32);

            rig.deliver("a");
            rig.tidy();
            assertThat(rig.store.space().dataBytes()).isLessThan(500_000);
            assertThat(sendNoise(rig, TOPIC).count()).isEqualTo(1);
        }
    }

    @Test
    void aStoreThatRowsHaveFilledTakesDeletesAndRecovers() {
        try (Rig rig = new Rig(
                folder,
                "sluice.store.max-size=4M\nsluice.table.t.topic=t\nsluice.topic.t.clusters=none\nsluice.topic.t.local-retention=0")) {
            List<Message> deletes = new ArrayList<>();
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 100; i++) {
                            deletes.add(Message.builder().key("k" + i).build());
                            rig.send(noise().key("k" + i));
                            rig.tidy();
                        }
                    })
                    .isInstanceOf(StoreFullException.class);
            rig.send(TOPIC, deletes);
            rig.tidy();
            assertThat(rig.store.space().dataBytes()).isLessThan(500_000);
        }
    }

    @Test
    void whatIsMerelyRetainedGivesWayAndIsCounted() {
        try (Rig rig = new Rig(folder, A_AND_B + "sluice.store.max-size=4M\nsluice.topic.t.clusters=none")) {
            sendNoise(rig, "pending");
            for (int i = 0; i < 100; i++) {
                sendNoise(rig, TOPIC);
                rig.pass(1_000);
                rig.tidy();
            }
            TopicState topic = rig.store.topic(TOPIC);
            assertThat(topic.shed() + topic.stored()).isEqualTo(100);
            assertThat(rig.stored())
                    .hasSizeBetween(10, 32)
                    .first()
                    .extracting(first -> first.getPosition())
                    .isEqualTo(topic.shed());
            assertThat(rig.store.topic("pending").stored()).isEqualTo(1);
        }
    }

    @Test
    void aStuckTopicDoesNotPinTheSpaceOfADeliveredOne() {
        try (Rig rig = new Rig(folder, A_AND_B + "sluice.store.max-size=16M\nsluice.topic.t.clusters=a")) {
            for (int i = 0; i < 300; i++) {
                sendNoise(rig, i % 10 == 0 ? "stuck" : TOPIC);
                if (i % 40 == 39) {
                    rig.deliver("a");
                }
                rig.tidy();
            }
            assertThat(rig.store.topic("stuck").stored()).isEqualTo(30);
        }
    }

    @Test
    void aTableCatchesUpWithWhatItMissedAndKeepsItsRowsMeanwhile() {
        String table = "sluice.table.latest.topic=t";
        try (Rig rig = new Rig(folder, "")) {
            rig.send(message("1").key("a"), message("1").key("b"));
            rig.reopen(table);
            rig.reopen("sluice.table.latest.topic=other");
            assertThat(rig.tables.get("latest").get("a".getBytes(UTF_8))).isNull();
            rig.send(message("2").key("a"));
            rig.reopen(table);
            assertThat(rig.tables.get("latest").get("a".getBytes(UTF_8)).getText())
                    .isEqualTo("2");
            assertThat(rig.tables.get("latest").get("b".getBytes(UTF_8)).getText())
                    .isEqualTo("1");
        }
    }

    @Test
    void aSecondAgentAndANewerFormatAreRefused() throws Exception {
        try (Rig rig = new Rig(folder, "")) {
            rig.send(message("m"));
            assertThatThrownBy(() -> new Rig(folder, "")).hasMessageContaining("another agent is using");
        }
        Files.writeString(folder.resolve("FORMAT"), "2\n");
        assertThatThrownBy(() -> new Rig(folder, "")).hasMessageContaining("use a newer Sluice");
    }

    private Receipt sendNoise(Rig rig, String topic) {
        return rig.send(topic, List.of(noise().build()));
    }

    private MessageBuilder noise() {
        byte[] noise = new byte[100_000];
        random.nextBytes(noise);
        return Message.builder().value(noise);
    }
}
