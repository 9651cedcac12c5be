package dev.sluice.topic;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Page;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.DeadLetterStore;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TopicAdminTest {
    private static final String TOPIC = StoreFixture.TOPIC;
    private static final String ONLY_A = "sluice.cluster.a.servers=a:1\n";
    private static final String RETAINED = "sluice.topic.t.retention=7d\n";

    @TempDir
    Path folder;

    private static Selection range(long from, long to) {
        return new Selection(from, to, null, null);
    }

    private static void send(StoreFixture agent, String... values) {
        agent.send(Stream.of(values).map(StoreFixture::message).toArray(MessageBuilder[]::new));
    }

    private static List<String> pendingValues(StoreFixture agent, String cluster) {
        List<String> values = new ArrayList<>();
        TopicState topic = agent.store.topic(TOPIC);
        long cursor = agent.lane(cluster).cursor();
        agent.store.lane(topic, cluster).read(cursor, topic.end(), batch -> {
            batch.chunk().indexesFor(cluster).stream()
                    .filter(index -> batch.first() + index >= cursor)
                    .forEach(index -> values.add(batch.messages().get(index).getText()));
            return true;
        });
        assertThat(agent.lane(cluster).pending()).isEqualTo(values.size());
        return values;
    }

    private static void sendNoise(StoreFixture agent, Random random) {
        sendNoise(agent, TOPIC, random);
    }

    private static void sendNoise(StoreFixture agent, String topic, Random random) {
        byte[] noise = new byte[50_000];
        random.nextBytes(noise);
        agent.send(topic, List.of(Message.builder().value(noise).build()));
    }

    @Test
    void aPurgeInTheMiddleOfAFullStoreReturnsItsSpaceWhileTheBacklogWaits() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A + RETAINED + "sluice.store.max-size=8M")) {
            Random random = new Random(1);
            send(agent, "good");
            assertThatExceptionOfType(StoreFullException.class).isThrownBy(() -> {
                for (int i = 0; i < 1_000; i++) {
                    sendNoise(agent, random);
                    agent.saveTablesAndTrim();
                }
            });
            long junk = agent.store.end(TOPIC) - 2;

            assertThat(agent.topics()
                            .purge(TOPIC, null, range(1, junk), false)
                            .join()
                            .stored())
                    .isEqualTo(junk);

            agent.reopen(ONLY_A + RETAINED + "sluice.store.max-size=8M");
            // As a table that has no room would.
            agent.store.follow(TOPIC, 0);
            Harness.eventually(() -> {
                agent.advanceTime(10_000);
                agent.saveTablesAndTrim();
                assertThat(agent.store.quota().dataBytes()).isLessThan(1 << 20);
            });
            sendNoise(agent, random);
            agent.saveTablesAndTrim();
            assertThat(pendingValues(agent, "a")).hasSize(3).startsWith("good");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRepairBringsNoPurgedMessageBackFromAFileThatOtherMessagesKeep(boolean archives) throws IOException {
        String configuration = ONLY_A + RETAINED;
        try (StoreFixture agent = new StoreFixture(folder, configuration)) {
            Random random = new Random(1);
            sendNoise(agent, "damaged", random);
            agent.reopen(configuration);
            Path damaged = Harness.files(folder, ".*\\.blob").get(0);
            sendNoise(agent, "deleted", random);
            IntStream.range(0, 4).forEach(i -> sendNoise(agent, random));
            agent.reopen(configuration);

            agent.topics().delete("deleted", false).join();
            agent.topics().purge(TOPIC, null, range(0, 0), false).join();
            agent.topics().purge(TOPIC, null, range(2, 2), false).join();
            // A compaction removes the tombstones, and leaves the purged batches in their blob file.
            for (int round = 0; round < 3; round++) {
                agent.saveTablesAndTrim();
            }
            agent.compactLog();
            assertThat(agent.store.topic(TOPIC).purgedPositions().ranges()).containsExactly(new PositionRange(2, 3));
            if (archives) {
                archiveDeletedTopics(agent, configuration);
                assertThat(agent.store.topics()).hasSize(3);
            }
            agent.close();
            Files.delete(damaged);
            agent.open(configuration);

            agent.store.retryAfterRepair(() -> agent.store.firstBatchFrom(agent.store.topic("damaged"), 0));
            assertThat(agent.store.damageReports()).isNotEmpty();
            assertThat(agent.stored()).extracting(StoredMessage::getPosition).containsExactly(1L, 3L);
            assertThat(agent.store.topic(TOPIC).stored()).isEqualTo(2);
            assertThat(agent.store.topic("deleted").isDeleted()).isTrue();
            agent.saveTablesAndTrim();
            assertThat(agent.store.topic("deleted").bytes()).isZero();
        }
    }

    @Test
    void aTableThatAPurgeHasOvertakenIsStale() {
        String configuration = ONLY_A + "sluice.table.latest.topic=t";
        try (StoreFixture agent = new StoreFixture(folder, configuration)) {
            agent.send(StoreFixture.message("old").key("k"));
            assertThat(agent.table("latest").freshness().error()).isNull();
            // A closed table stands still like one without room, but the purge does not wait ten seconds for it.
            agent.tables.close();
            agent.send(StoreFixture.message("new").key("k"));
            agent.topics().purge(TOPIC, null, Selection.ALL, false).join();

            for (int start = 0; start < 2; start++) {
                agent.reopen(configuration);
                agent.table("latest").refresh().join();
                assertThat(agent.table("latest").freshness().error()).contains("purged");
            }
        }
    }

    @Test
    void aReplayWithoutAnEndPutsNoOldValueBehindOneThatArrivesWhileItIsCounted() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A + RETAINED)) {
            send(agent, "old");
            agent.deliver("a");
            Edit counted = ReplayPlanner.plan(
                    agent.store, agent.store.topic(TOPIC), new PositionRange(0, Long.MAX_VALUE), "a", true);
            send(agent, "new");

            Outcome outcome = agent.store
                    .commit(commit -> {
                        commit.append(TOPIC, StoreFixture.chunk("local"));
                        return counted.change().apply(commit);
                    })
                    .join();
            assertThat(pendingValues(agent, "a")).containsExactly("new", "old", "new", "local");
            assertThat(outcome.byCluster()).containsEntry("a", 3L);
            assertThat(outcome.range()).isEqualTo(new PositionRange(0, 3));
        }
    }

    @Test
    void theRecordsOfDeletedTopicsLeaveTheMemoryWithoutARestartAndTheirNamesStayUsable() {
        try (StoreFixture agent = new StoreFixture(folder, "sluice.max-memory=96M")) {
            agent.store
                    .update(commit -> IntStream.range(0, 6_249).forEach(i -> TopicEdits.delete(commit, "gone" + i, 0)))
                    .join();
            List<Message> message = List.of(StoreFixture.message("m").build());

            agent.send("last", message);
            assertThatThrownBy(() -> agent.send("another", message)).hasMessageContaining("6250 topics");
            assertThat(agent.send("gone0", message).firstPosition()).isZero();
            agent.saveTablesAndTrim();
            agent.saveTablesAndTrim();

            assertThat(agent.store.topics()).hasSize(3);
            assertThat(agent.send("another", message).firstPosition()).isZero();
            assertThat(agent.send("gone1", message).firstPosition()).isZero();
            agent.reopen("sluice.max-memory=96M");
            assertThat(agent.store.topics())
                    .extracting(TopicState::id)
                    .hasSize(5)
                    .doesNotHaveDuplicates();
            assertThat(agent.recount()).isEmpty();
        }
    }

    @Test
    void anArchivedTopicKeepsItsPositionsAndItsShareOfTheTotals() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A)) {
            for (int life = 1; life <= 2; life++) {
                assertThat(agent.send(StoreFixture.message("m")).firstPosition())
                        .isEqualTo(life - 1);
                agent.deliver("a");
                agent.topics().delete(TOPIC, false).join();
                agent.saveTablesAndTrim();
                archiveDeletedTopics(agent, ONLY_A);

                assertThat(agent.store.topics())
                        .singleElement()
                        .satisfies(totals -> assertThat(totals.isDeleted()).isTrue());
                assertThat(agent.store
                                .topics()
                                .iterator()
                                .next()
                                .lanes()
                                .get("a")
                                .count(LaneCounter.DELIVERED))
                        .isEqualTo(life);
                assertThat(agent.store.topic(TOPIC).isDeleted()).isTrue();
                assertThat(agent.store.end(TOPIC)).isEqualTo(life);
                assertThat(agent.store.topic("never")).isNull();
                assertThat(agent.recount()).isEmpty();
            }
        }
    }

    private static void archiveDeletedTopics(StoreFixture agent, String configuration) {
        agent.store
                .update(commit -> IntStream.range(0, 1_000).forEach(i -> TopicEdits.delete(commit, "gone" + i, 0)))
                .join();
        agent.saveTablesAndTrim();
        agent.reopen(configuration);
    }

    @Test
    void aPurgeKeepsTheTablesRowsAndTheProducersMark() {
        String configuration = ONLY_A + "sluice.table.latest.topic=t";
        try (StoreFixture agent = new StoreFixture(folder, configuration)) {
            List<Message> sale =
                    List.of(StoreFixture.sequenced(StoreFixture.message("v").key("k"), "till", 0));
            agent.send(TOPIC, sale);
            agent.topics().purge(TOPIC, null, Selection.ALL, false).join();
            assertThat(agent.store.followers().firmlyHeldFrom(TOPIC))
                    .as("the position that the table has saved")
                    .isOne();
            agent.reopen(configuration);
            assertThat(agent.table("latest").get(new byte[] {'k'}).getText()).isEqualTo("v");
            assertThat(agent.send(TOPIC, sale).duplicate()).isTrue();
            assertThat(agent.values()).isEmpty();
        }
    }

    @Test
    void aPurgedMessageNeverBecomesADeadLetterAndOnlyAWholePurgeRemovesThose() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A)) {
            send(agent, "0", "1", "2", "3");
            mark(agent, 0, 1);
            agent.topics().purge(TOPIC, "a", range(1, 2), false).join();
            mark(agent, 2, 3);
            agent.deliver("a");
            assertThat(Stream.of(
                                    LaneCounter.DEAD_LETTERS,
                                    LaneCounter.DROPPED,
                                    LaneCounter.DELIVERED,
                                    LaneCounter.MARKED_DEAD)
                            .map(agent.lane("a")::count))
                    .containsExactly(2L, 2L, 0L, 0L);
            assertThat(agent.topics()
                            .purge(TOPIC, null, range(0, 3), false)
                            .join()
                            .deadLetters())
                    .isZero();
            assertThat(agent.topics()
                            .purge(TOPIC, null, Selection.ALL, false)
                            .join()
                            .deadLetters())
                    .isEqualTo(2);
            assertThat(agent.lane("a").count(LaneCounter.DROPPED)).isEqualTo(4);
        }
    }

    private static void mark(StoreFixture agent, long... positions) {
        TreeMap<Long, String> reasons = new TreeMap<>();
        LongStream.of(positions).forEach(position -> reasons.put(position, "too large"));
        agent.store
                .update(commit -> agent.store.deadLetters().mark(commit, "a", TOPIC, reasons))
                .join();
    }

    @Test
    void aReplayedMessageThatIsRefusedBecomesADeadLetterWithItsId() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A + RETAINED)) {
            send(agent, "0", "1");
            agent.deliver("a");
            agent.topics().replay(TOPIC, "a", Selection.ALL, false).join();
            mark(agent, 3);
            agent.deliver("a");
            List<DeadLetterStore.DeadLetter> found = new ArrayList<>();
            agent.store.deadLetters().scan("a", agent.store.topic(TOPIC), 0, 10, found::add);
            assertThat(found)
                    .extracting(letter -> letter.message().getId())
                    .containsExactly(agent.stored().get(1).getId());
        }
    }

    @Test
    void whatIsPurgedBeforeAnyClusterIsConfiguredReachesNoLaterOne() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A)) {
            send(agent, "0", "1", "2");
            agent.reopen("");
            send(agent, "3", "4", "5", "6");
            agent.topics().purge(TOPIC, null, range(2, 3), false).join();
            agent.topics().purge(TOPIC, "a", range(5, 5), false).join();
            agent.reopen(StoreFixture.A_AND_B);
            assertThat(pendingValues(agent, "a")).containsExactly("0", "1", "4", "6");
            assertThat(pendingValues(agent, "b")).containsExactly("4", "5", "6");
            for (String cluster : List.of("a", "b")) {
                agent.deliver(cluster);
                LaneState lane = agent.lane(cluster);
                assertThat(lane.count(LaneCounter.ACCEPTED))
                        .isEqualTo(lane.count(LaneCounter.DELIVERED) + lane.count(LaneCounter.DROPPED));
            }
        }
    }

    @Test
    void aReplayToALaterClusterHonoursTagsAndTheTopicsSettingAndOutlastsTheRetention() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A + RETAINED)) {
            agent.send(
                    StoreFixture.message("untagged"),
                    StoreFixture.message("for a").replicationClusters(List.of("a")),
                    StoreFixture.message("local").disableReplication());
            agent.deliver("a");
            agent.reopen(StoreFixture.A_AND_B + RETAINED + "sluice.topic.t.clusters=a");
            assertThat(agent.topics()
                            .replay(TOPIC, "b", Selection.ALL, false)
                            .join()
                            .byCluster())
                    .containsEntry("b", 0L);

            agent.reopen(StoreFixture.A_AND_B + RETAINED);
            long bytes = agent.store.topic(TOPIC).bytes();
            agent.topics().replay(TOPIC, "b", Selection.ALL, false).join();
            assertThat(agent.store.topic(TOPIC).bytes()).isEqualTo(bytes);
            assertThat(agent.values()).containsExactly("untagged", "for a", "local");
            assertThat(agent.tables
                            .declare("late", Map.of("topic", TOPIC), false)
                            .status()
                            .details()
                            .missedMessages())
                    .isZero();

            agent.advanceTime(TimeUnit.DAYS.toMillis(8));
            agent.saveTablesAndTrim();
            assertThat(pendingValues(agent, "b")).containsExactly("untagged");
            agent.deliver("b");
            agent.saveTablesAndTrim();
            assertThat(agent.values()).isEmpty();
        }
    }

    @Test
    void aRepairKeepsPurgesAndReplaysAndCountsWhatTheyHaveLost() throws IOException {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A)) {
            sendNoise(agent, new Random(1));
            agent.reopen(ONLY_A);
            send(agent, "1", "2", "3", "4");
            agent.topics().replay(TOPIC, "a", Selection.ALL, false).join();
            agent.topics().purge(TOPIC, null, range(2, 3), false).join();
            agent.close();
            Files.delete(Harness.files(folder, ".*\\.blob").get(0));
            agent.open(ONLY_A);
            assertThat(agent.store.retryAfterRepair(() -> pendingValues(agent, "a")))
                    .containsExactly("1", "4", "1", "4");
            agent.deliver("a");
            assertThat(Stream.of(LaneCounter.ACCEPTED, LaneCounter.DELIVERED, LaneCounter.DROPPED, LaneCounter.LOST)
                            .map(agent.lane("a")::count))
                    .containsExactly(10L, 4L, 4L, 2L);
        }
    }

    @Test
    void aFinishedReplayLeavesNoGapAmongMessagesThatAnotherClusterKeeps() {
        try (StoreFixture agent = new StoreFixture(folder, StoreFixture.A_AND_B)) {
            send(agent, "before");
            agent.topics().replay(TOPIC, "a", Selection.ALL, false).join();
            send(agent, "after");
            agent.deliver("a");
            agent.saveTablesAndTrim();
            try (LogReader reader = agent.store.newReader(TOPIC, 0L)) {
                Page page = reader.next(Long.MAX_VALUE, Long.MAX_VALUE, null);
                assertThat(page.messages()).extracting(Message::getText).containsExactly("before", "after");
                assertThat(page.hasGap()).isFalse();
            }
        }
    }

    @Test
    void repeatedReplaysOfEverythingDoNotUseUpThePositions() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A + RETAINED)) {
            for (int i = 1; i <= 40; i++) {
                send(agent, "m");
                agent.deliver("a");
                agent.saveTablesAndTrim();
                agent.topics().replay(TOPIC, "a", Selection.ALL, false).join();
                assertThat(pendingValues(agent, "a")).hasSize(i);
            }
        }
    }

    @Test
    void aDeletedTopicFreesItsPlaceAndItsNameStartsAnewAtLaterPositions() {
        String configuration = ONLY_A;
        try (StoreFixture agent = new StoreFixture(folder, configuration)) {
            List<Message> sale =
                    List.of(StoreFixture.sequenced(StoreFixture.message("v").key("k"), "till", 0));
            agent.send(TOPIC, sale);
            agent.send(StoreFixture.message("later").deliverAfter(Duration.ofHours(1)));
            Outcome outcome = agent.topics().delete(TOPIC, false).join();
            assertThat(List.of(outcome.stored(), outcome.delayed())).containsExactly(1L, 1L);

            agent.reopen(configuration);
            agent.advanceTime(7_200_000);
            assertThat(agent.store.topic(TOPIC).isDeleted()).isTrue();
            assertThat(agent.store.commit(Commit::topicCount).join()).isZero();

            assertThat(agent.send(TOPIC, sale).firstPosition()).isOne();
            assertThat(agent.store.commit(Commit::topicCount).join()).isOne();
            assertThat(pendingValues(agent, "a")).containsExactly("v");
            agent.tables.declare("latest", Map.of("topic", TOPIC), false);
            assertThat(agent.table("latest").status().details().missedMessages())
                    .isZero();
        }
    }

    @Test
    void tooManySeparateRangesAreRefusedUntilAPurgeJoinsThem() {
        try (StoreFixture agent = new StoreFixture(folder, ONLY_A)) {
            send(agent, Collections.nCopies(600, "m").toArray(String[]::new));
            TopicAdmin topics = agent.topics();
            for (int i = 0; i < 256; i++) {
                topics.purge(TOPIC, null, range(2 * i + 1, 2 * i + 1), false).join();
            }
            assertThatThrownBy(topics.purge(TOPIC, null, range(590, 590), false)::join)
                    .hasMessageContaining("256 purged ranges");
            topics.purge(TOPIC, null, range(1, 590), false).join();
            assertThat(pendingValues(agent, "a")).hasSize(10);
        }
    }
}
