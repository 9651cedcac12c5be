package dev.sluice.store;

import static dev.sluice.store.StoreFixture.A_AND_B;
import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.intake.AppendResult;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.internal.Page;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.TopicState;
import dev.sluice.testing.Harness;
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
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            Semaphore gate = new Semaphore(0);
            long syncs = fixture.store.syncCount();
            var blocker = fixture.store.update(commit -> gate.acquireUninterruptibly());
            List<CompletableFuture<Long>> syncsAtAnswer = new ArrayList<>();
            for (int i = 0; i < 50; i++) {
                AppendRequestBuilder one = fixture.intake.begin(TOPIC, 1);
                one.add(message("m" + i).build());
                syncsAtAnswer.add(one.commit().thenApply(result -> fixture.store.syncCount()));
            }
            gate.release();
            blocker.join();

            assertThat(syncsAtAnswer).extracting(CompletableFuture::join).containsOnly(syncs + 1);
            List<Batch> batches = new ArrayList<>();
            fixture.store.read(fixture.store.topic(TOPIC), 0, batches::add);
            assertThat(batches).singleElement().extracting(Batch::end).isEqualTo(50L);
        }
    }

    @Test
    void idsDifferBetweenTopicsAndRuns() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.send(message("first"));
            fixture.send("other", List.of(message("first").build()));
            fixture.reopen("");
            fixture.send(message("second"));
            List<Long> runs = new ArrayList<>();
            fixture.store.topics().forEach(topic -> fixture.store.read(topic, 0, batch -> runs.add(batch.runId())));
            assertThat(runs).hasSize(3).doesNotHaveDuplicates();
        }
    }

    @Test
    void messagesAcceptedWithNoClusterAreBoundAtTheFirstStartThatHasOne() {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.send(message("early"), message("delayed").deliverAfter(Duration.ofHours(1)));
            fixture.reopen("");
            fixture.saveTablesAndTrim();
            fixture.reopen("sluice.cluster.a.servers=a:1");
            fixture.reopen(A_AND_B);
            fixture.advanceTime(3_600_001);
            fixture.saveTablesAndTrim();
            assertThat(fixture.lane("a").pending()).isEqualTo(2);
            assertThat(fixture.lane("b")).isNull();
            assertThat(fixture.values()).containsExactly("early", "delayed");

            fixture.reopen("");
            fixture.send(message("unbound again"));
            fixture.reopen("sluice.cluster.b.servers=b:1");
            assertThat(List.of(fixture.lane("a").pending(), fixture.lane("b").pending()))
                    .containsExactly(2L, 1L);
            fixture.deliver("b");
            fixture.saveTablesAndTrim();
            assertThat(fixture.values()).containsExactly("early", "delayed");
        }
    }

    @Test
    void retentionKeepsDeliveredMessagesForItsTime() {
        try (StoreFixture fixture =
                new StoreFixture(folder, A_AND_B + "sluice.topic.t.retention=1h\nsluice.topic.t.clusters=a")) {
            fixture.send(message("m"));
            fixture.deliver("a");
            fixture.advanceTime(3_599_000);
            fixture.stepWallClock(Duration.ofDays(365).toMillis());
            fixture.saveTablesAndTrim();
            assertThat(fixture.values()).containsExactly("m");
            fixture.advanceTime(1_000);
            fixture.saveTablesAndTrim();
            assertThat(fixture.values()).isEmpty();
        }
    }

    @Test
    void aReaderHoldsTrimmingBackForAWhileAndIsThenToldOfTheGap() {
        try (StoreFixture fixture = new StoreFixture(folder, A_AND_B + "sluice.topic.t.clusters=a");
                LogReader reader = fixture.store.newReader(TOPIC, null)) {
            fixture.send(message("0"), message("1"));
            fixture.deliver("a");
            fixture.saveTablesAndTrim();
            assertThat(fixture.values()).hasSize(2);

            fixture.advanceTime(LogFollower.TEMPORARY_HOLD_MILLIS);
            fixture.saveTablesAndTrim();
            fixture.send(message("2"));
            Page page = reader.next(10, Long.MAX_VALUE, null);
            assertThat(List.of(page.gapStart(), page.gapEnd())).containsExactly(0L, 2L);
            assertThat(page.messages()).extracting(Message::getText).containsExactly("2");
        }
    }

    @Test
    void aFullStoreRefusesUntilItIsDrained() {
        try (StoreFixture fixture =
                new StoreFixture(folder, A_AND_B + "sluice.store.max-size=4M\nsluice.topic.t.clusters=a")) {
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 100; i++) {
                            sendNoise(fixture, TOPIC);
                            fixture.saveTablesAndTrim();
                        }
                    })
                    .isInstanceOf(StoreFullException.class);
            assertThat(fixture.stored())
                    .hasSize((int) fixture.lane("a").pending())
                    .hasSizeBetween(25, 32);

            fixture.deliver("a");
            fixture.saveTablesAndTrim();
            fixture.awaitDatabaseBelow(500_000);
            assertThat(sendNoise(fixture, TOPIC).count()).isEqualTo(1);
        }
    }

    @Test
    void aStoreThatRowsHaveFilledTakesDeletesAndRecovers() {
        try (StoreFixture fixture = new StoreFixture(
                folder,
                "sluice.store.max-size=4M\nsluice.table.t.topic=t\nsluice.topic.t.clusters=none\nsluice.topic.t.local-retention=0")) {
            List<Message> deletes = new ArrayList<>();
            assertThatThrownBy(() -> {
                        for (int i = 0; i < 100; i++) {
                            deletes.add(Message.builder().key("k" + i).build());
                            fixture.send(noise().key("k" + i));
                            fixture.saveTablesAndTrim();
                        }
                    })
                    .isInstanceOf(StoreFullException.class);
            fixture.send(TOPIC, deletes);
            fixture.saveTablesAndTrim();
            fixture.awaitDatabaseBelow(500_000);
        }
    }

    @Test
    void retainedMessagesAreEvictedAndCountedWhenSpaceIsLow() {
        try (StoreFixture fixture =
                new StoreFixture(folder, A_AND_B + "sluice.store.max-size=4M\nsluice.topic.t.clusters=none")) {
            sendNoise(fixture, "pending");
            for (int i = 0; i < 100; i++) {
                sendNoise(fixture, TOPIC);
                fixture.advanceTime(1_000);
                // A round that measures the store during one of RocksDB's flushes counts some bytes twice.
                // In the agent, a sender then waits for the next round.
                Harness.eventually(() -> {
                    fixture.saveTablesAndTrim();
                    assertThat(fixture.store.quota().freeBytes()).isGreaterThan(110_000);
                });
            }
            TopicState topic = fixture.store.topic(TOPIC);
            assertThat(topic.evicted() + topic.stored()).isEqualTo(100);
            assertThat(fixture.stored())
                    .hasSizeBetween(10, 32)
                    .first()
                    .extracting(first -> first.getPosition())
                    .isEqualTo(topic.evicted());
            assertThat(fixture.store.topic("pending").stored()).isEqualTo(1);
        }
    }

    @Test
    void aStuckTopicDoesNotPinTheSpaceOfADeliveredOne() {
        try (StoreFixture fixture =
                new StoreFixture(folder, A_AND_B + "sluice.store.max-size=16M\nsluice.topic.t.clusters=a")) {
            for (int i = 0; i < 300; i++) {
                sendNoise(fixture, i % 10 == 0 ? "stuck" : TOPIC);
                if (i % 40 == 39) {
                    fixture.deliver("a");
                }
                fixture.saveTablesAndTrim();
            }
            assertThat(fixture.store.topic("stuck").stored()).isEqualTo(30);
        }
    }

    @Test
    void aTableCatchesUpWithWhatItMissedAndKeepsItsRowsMeanwhile() {
        String table = "sluice.table.latest.topic=t";
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.send(message("1").key("a"), message("1").key("b"));
            fixture.reopen(table);
            fixture.reopen("sluice.table.latest.topic=other");
            assertThat(fixture.table("latest").get("a".getBytes(UTF_8))).isNull();
            fixture.send(message("2").key("a"));
            fixture.reopen(table);
            assertThat(fixture.table("latest").get("a".getBytes(UTF_8)).getText())
                    .isEqualTo("2");
            assertThat(fixture.table("latest").get("b".getBytes(UTF_8)).getText())
                    .isEqualTo("1");
        }
    }

    @Test
    void aSecondAgentAndANewerFormatAreRefused() throws Exception {
        try (StoreFixture fixture = new StoreFixture(folder, "")) {
            fixture.send(message("m"));
            assertThatThrownBy(() -> new StoreFixture(folder, "")).hasMessageContaining("another agent is using");
        }
        Files.writeString(folder.resolve("FORMAT"), "3\n");
        assertThatThrownBy(() -> new StoreFixture(folder, "")).hasMessageContaining("use a newer Sluice");
    }

    private AppendResult sendNoise(StoreFixture fixture, String topic) {
        return fixture.send(topic, List.of(noise().build()));
    }

    private MessageBuilder noise() {
        byte[] noise = new byte[100_000];
        random.nextBytes(noise);
        return Message.builder().value(noise);
    }
}
