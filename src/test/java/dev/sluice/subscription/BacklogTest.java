package dev.sluice.subscription;

import static dev.sluice.subscription.SubscriptionFixture.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.ImportOptions;
import dev.sluice.intake.ImportRequest;
import dev.sluice.monitor.subscription.Lag;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.state.SubscriptionStore;
import dev.sluice.testing.Harness;
import dev.sluice.topic.Selection;
import dev.sluice.topic.TopicAdmin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What becomes of a subscription's backlog in a full store, and in a replay, a repair and an import. */
class BacklogTest {
    private static final String LOCAL = "sluice.topic.t.clusters=none\nsluice.topic.t.local-retention=0\n";
    private static final String LOCAL_AND_A = "sluice.cluster.a.servers=a:1\nsluice.topic.t.local-retention=0\n";
    private static final String BILLING = "sluice.subscription.billing.topics=t\n";
    private static final String SMALL = "sluice.store.max-size=16M\n";
    private static final int BYTES = 100_000;

    @TempDir
    Path folder;

    private SubscriptionFixture fixture;

    @AfterEach
    void close() {
        fixture.close();
    }

    @Test
    void aDeclaredOneMakesSendersWaitAndItsAcksDrainTheFullStore() {
        open(LOCAL + SMALL + BILLING);
        fixture.base.store.startTrimming();
        assertThatThrownBy(() -> sendEachSecond("t", 200)).isInstanceOf(StoreFullException.class);
        long end = fixture.base.store.end("t");
        assertThat(fixture.stored("t")).hasSize((int) end);

        fixture.update("billing", new Update().commit("t", end).state("t", new byte[1_000]));
        Harness.eventually(
                () -> assertThatCode(() -> fixture.send("t", 10, BYTES)).doesNotThrowAnyException());
        assertThat(fixture.cursor("billing", "t").missed()).isZero();
    }

    @Test
    void aClientsOneLosesOnlyItsOldestMessagesAndNoSenderIsRefused() {
        open(LOCAL + SMALL);
        AtomicInteger told = new AtomicInteger();
        var unused = fixture.follow("tail", "t").attach(true, told::incrementAndGet);
        fixture.base.store.startTrimming();
        sendEachSecond("t", 200);
        assertThat(told).hasPositiveValue();

        fixture.reopen(LOCAL + SMALL);
        Cursor cursor = fixture.cursor("tail", "t");
        assertThat(fixture.stored("t"))
                .hasSizeGreaterThan(50)
                .hasSize(200 - (int) cursor.missed())
                .startsWith(cursor.next());
        assertThat(cursor.position()).isZero();
        assertThat(fixture.base.store.topic("t").evicted()).isEqualTo(cursor.missed());
    }

    @Test
    void aClientsOneGivesWayToAnotherTopicsBacklogButADeclaredOneOnlyWithDropOldest() {
        open(
                LOCAL + SMALL
                        + "sluice.subscription.billing.topics=kept,dropped\nsluice.topic.dropped.when-full=drop-oldest\n"
                        + "sluice.topic.kept.clusters=none\nsluice.topic.dropped.clusters=none\nsluice.cluster.a.servers=a:1\n");
        fixture.follow("tail", "t");
        fixture.base.store.startTrimming();
        List.of("t", "kept", "dropped").forEach(topic -> sendEachSecond(topic, 25));
        assertThatThrownBy(() -> sendEachSecond("flood", 200)).isInstanceOf(StoreFullException.class);

        assertThat(fixture.cursor("tail", "t").missed()).isGreaterThan(22);
        assertThat(fixture.cursor("billing", "dropped").missed()).isGreaterThan(15);
        assertThat(fixture.stored("kept")).hasSize(25);
    }

    @Test
    void aTopicsOwnLimitRefusesSendersOnlyForADeclaredOne() {
        String limited = LOCAL + "sluice.topic.t.max-size=500K\n";
        open(limited);
        fixture.follow("tail", "t");
        fixture.base.store.startTrimming();
        sendEachSecond("t", 20);
        assertThat(fixture.cursor("tail", "t").missed()).isGreaterThanOrEqualTo(15);

        fixture.base.reload(limited + BILLING);
        assertThatThrownBy(() -> sendEachSecond("t", 6))
                .isInstanceOf(StoreFullException.class)
                .hasMessageContaining("sluice.topic.t.max-size");
        assertThat(fixture.lag("billing").messages()).isEqualTo(5);
        assertThat(fixture.lag("billing").missed()).isZero();
    }

    @Test
    void aReplayIsNeitherLagNorMissed() {
        open(StoreFixture.A_AND_B + BILLING);
        fixture.send("t", 5, 1);
        fixture.update("billing", new Update().acknowledge("t", 3));
        await(fixture.base.topics().replay("t", "a", Selection.ALL, false));
        fixture.send("t", 1, 1);
        assertThat(fixture.base.store.end("t")).isEqualTo(11);
        assertThat(fixture.lag("billing").messages()).isEqualTo(3);

        await(fixture.base.topics().purge("t", null, Selection.ALL, false));
        fixture.runRound();
        assertThat(fixture.lag("billing")).isEqualTo(new Lag(0, null, 3));
    }

    @Test
    void norIsAReplayThatHasFinished() {
        open(StoreFixture.A_AND_B + BILLING);
        fixture.send("t", 5, 1);
        fixture.update("billing", new Update().acknowledge("t", 5));
        fixture.send("t", 1, 1);
        await(fixture.base.topics().replay("t", "a", new Selection(0L, 4L, null, null), false));
        fixture.base.deliver("a");
        for (int round = 0; round < 3; round++) {
            fixture.runRound();
        }
        assertThat(fixture.lag("billing").messages()).isOne();

        fixture.update("billing", new Update().acknowledge("t", 11));
        fixture.runRound();
        assertThat(fixture.base.store.topic("t").replays()).isEmpty();
    }

    @Test
    void holesThatItIsResetBeforeAreNeitherLagNorMissed() {
        resetIntoHoles();
        assertThat(fixture.lag("billing").messages()).isEqualTo(3);

        fixture.update("billing", new Update().acknowledge("t", 1));
        assertThat(fixture.lag("billing").messages()).isEqualTo(2);

        await(fixture.base.topics().purge("t", null, Selection.ALL, false));
        assertThat(fixture.lag("billing")).isEqualTo(new Lag(0, null, 2));
    }

    @Test
    void norDoesARepairCountThem() throws IOException {
        resetIntoHoles();
        fixture.runRound();
        fixture.close();
        Files.delete(Harness.files(folder, "CURRENT").get(0));

        fixture.open(LOCAL_AND_A + BILLING);
        fixture.runRound();

        assertThat(fixture.lag("billing").missed()).isZero();
    }

    /** An offline cluster keeps every third message, and the local ones between are trimmed. */
    private void resetIntoHoles() {
        open(LOCAL_AND_A + BILLING);
        for (int i = 0; i < 3; i++) {
            fixture.send("t", 1, 1);
            fixture.base.send(
                    StoreFixture.message("local").disableReplication(),
                    StoreFixture.message("local").disableReplication());
        }
        fixture.update("billing", new Update().acknowledge("t", 9));
        fixture.runRound();
        fixture.reopen(LOCAL_AND_A + BILLING);
        assertThat(fixture.stored("t")).containsExactly(0L, 3L, 6L);
        fixture.update("billing", new Update().reset("t", 0));
    }

    @Test
    void aRepairKeepsThePositionsAndCountsWhatIsLost() throws IOException {
        fillForDamage();
        fixture.close();
        for (Path file : Harness.files(folder, "CURRENT|.*blob")) {
            Files.delete(file);
        }
        fixture.open(LOCAL + BILLING);
        assertRepaired();
    }

    @Test
    void soDoesARepairWhileTheAgentRuns() throws IOException {
        fillForDamage();
        Harness.flipBit(Harness.files(folder, ".*blob").get(0), 8 * 5_000);
        assertThatThrownBy(() -> fixture.stored("t")).isInstanceOf(StoreException.class);
        Harness.eventually(() -> assertThat(fixture.base.store.repairCount()).isOne());
        assertRepaired();
    }

    @Test
    void aSecondRepairCountsNothingAgain() throws IOException {
        fillForDamage();
        for (int repair = 0; repair < 2; repair++) {
            fixture.close();
            for (Path file : Harness.files(folder.resolve("db"), "CURRENT|.*blob")) {
                Files.delete(file);
            }
            fixture.open(LOCAL + BILLING);
            assertRepaired();
        }
    }

    @Test
    void aPatternLetsGoOfADeletedTopicAndHoldsItAgainWhenItComesBack() {
        String all = LOCAL + "sluice.subscription.all.topics=*\n";
        open(all);
        fixture.send("t", 3, 1);
        fixture.send("unread", 1, 1);
        fixture.update("all", new Update().acknowledge("t", 3));
        TopicAdmin topics = new TopicAdmin(fixture.base.store, fixture.base.settings);
        await(topics.delete("t", false));
        await(topics.delete("unread", false));
        fixture.reopen(all);
        fixture.reopen(all);
        assertThat(fixture.get("all").cursors()).containsOnlyKeys("unread");

        fixture.send("t", 2, 1);
        fixture.runRound();
        assertThat(fixture.stored("t")).containsExactly(3L, 4L);
        assertThat(fixture.cursor("all", "t"))
                .extracting(Cursor::position, Cursor::missed)
                .containsExactly(3L, 0L);
    }

    @Test
    void aPatternLetsGoOfAnArchivedTopicWithoutARestart() {
        open(LOCAL + "sluice.subscription.all.topics=*\n");
        fixture.send("t", 3, 1);
        await(new TopicAdmin(fixture.base.store, fixture.base.settings).delete("t", false));
        fixture.runRound();
        await(fixture.base.store.update(Commit::archiveDeletedTopics));
        fixture.runRound();
        assertThat(fixture.get("all").cursors()).isEmpty();

        fixture.send("t", 2, 1);
        fixture.runRound();
        assertThat(fixture.stored("t")).containsExactly(3L, 4L);
        assertThat(fixture.cursor("all", "t").position()).isEqualTo(3);
    }

    /** Positions 2 to 4 go to a blob file. */
    private void fillForDamage() {
        open(LOCAL + BILLING);
        fixture.send("t", 2, 1);
        fixture.send("t", 3, 10_000);
        fixture.send("t", 2, 1);
        fixture.update("billing", new Update().acknowledge("t", 1).state(new byte[] {7}));
        fixture.reopen(LOCAL + BILLING);
        fixture.base.compactLog();
        fixture.reopen(LOCAL + BILLING);
    }

    private void assertRepaired() {
        fixture.update("billing", new Update().acknowledge("t", 1));
        for (int start = 0; start < 2; start++) {
            fixture.runRound();
            assertThat(fixture.stored("t")).containsExactly(0L, 1L, 5L, 6L);
            assertThat(fixture.cursor("billing", "t"))
                    .extracting(Cursor::position, Cursor::missed)
                    .containsExactly(1L, 3L);
            assertThat(fixture.get("billing").state()).containsExactly(7);
            fixture.reopen(LOCAL + BILLING);
        }
    }

    @Test
    void aDeclarationThatARepairHasLostBeginsAtTheOldestMessage() throws IOException {
        open(LOCAL + BILLING);
        fixture.send("t", 3, 1);
        fixture.base
                .store
                .update(commit -> SubscriptionStore.deleteAll(commit, SubscriptionStore.Kind.PROGRESS))
                .join();
        fixture.close();
        Files.delete(Harness.files(folder, "CURRENT").get(0));
        fixture.open(LOCAL + BILLING);
        assertThat(fixture.lag("billing").messages()).isEqualTo(3);
    }

    @Test
    void anImportHandsADeclaredOneOnlyWhatItHadNotAcknowledged(@TempDir Path old) {
        String both = LOCAL + BILLING + "sluice.subscription.stock.topics=*\n";
        try (SubscriptionFixture exporter = new SubscriptionFixture(old, both)) {
            exporter.send("t", 5, 1);
            exporter.update("billing", new Update().acknowledge("t", 2));
            exporter.update("stock", new Update().acknowledge("t", 4));
        }
        byte[] export = String.join("\n", StoreFixture.export(old)).getBytes(UTF_8);
        open(both);
        fixture.send("t", 1, 1);
        fixture.update("billing", new Update().acknowledge("t", 1));
        fixture.base.intake.onAcknowledgedImport((commit, imported) ->
                fixture.subscriptions.skip(commit, imported.subscriptions(), imported.topic(), imported.positions()));
        ImportRequest request = fixture.base.intake.beginImport(new ImportOptions(Map.of(), "old", 1));
        request.read(export, export.length, bytes -> {});
        await(request.commit());

        assertThat(fixture.cursor("billing", "t").position()).isEqualTo(3);
        assertThat(fixture.cursor("stock", "t").position())
                .as("it has yet to get the agent's own message")
                .isZero();
    }

    private void open(String configuration) {
        fixture = new SubscriptionFixture(folder, configuration);
    }

    private void sendEachSecond(String topic, int messages) {
        for (int i = 0; i < messages; i++) {
            fixture.base.advanceTime(1_000);
            fixture.send(topic, 1, BYTES);
        }
    }
}
