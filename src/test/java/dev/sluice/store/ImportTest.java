package dev.sluice.store;

import static dev.sluice.store.StoreFixture.A_AND_B;
import static dev.sluice.store.StoreFixture.TOPIC;
import static dev.sluice.store.StoreFixture.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.ImportOptions;
import dev.sluice.intake.ImportRequest;
import dev.sluice.intake.ImportResult;
import dev.sluice.message.Message;
import dev.sluice.message.MessageBuilder;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.RandomMessages;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.store.disk.StoreFullException;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.ScheduleHeads;
import dev.sluice.store.state.AgentName;
import dev.sluice.store.state.KeyRange;
import dev.sluice.table.Freshness;
import dev.sluice.table.rows.DeleteMark;
import dev.sluice.testing.Harness;
import dev.sluice.topic.Selection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Exports one store, and imports the lines into another. */
class ImportTest {
    private static final ImportOptions PLAIN = new ImportOptions(Map.of(), "new", 1);
    private static final String SMALL_WITH_TABLE = A_AND_B + "sluice.table.latest.topic=t\nsluice.store.max-size=32M";
    private static final long HOUR = 3_600_000;

    @TempDir
    Path folder;

    @Test
    void messagesKeepTheirFieldsAndGoOnlyWhereTheyArePending() {
        List<StoredMessage> originals = new ArrayList<>();
        List<String> lines = export("old", old -> {
            Random random = new Random(1);
            for (int i = 0; i < 300; i++) {
                RawMessageBuilder next = new RawMessageBuilder(RandomMessages.next(random, false));
                next.disableReplication(false)
                        .replicationClusters(List.of(List.<String>of(), List.of("b"), List.of("b", "a"))
                                .get(random.nextInt(3)));
                old.send(
                        TOPIC,
                        List.of(undelayed(
                                next.placement(i % 2 == 0 ? Placement.Hash.CRC32 : new Placement.Partition(i))
                                        .build(),
                                i)));
                if (i == 99) {
                    old.deliver("b");
                } else if (i == 199) {
                    old.deliver("a");
                }
            }
            originals.addAll(old.stored());
        });

        try (StoreFixture fresh = open("new", A_AND_B)) {
            assertThat(importLines(fresh, lines, PLAIN).imported()).isEqualTo(300);
            assertThat(fresh.stored()).zipSatisfy(originals, (copy, original) -> {
                assertThat(copy.getId()).isEqualTo(original.getId());
                assertThat(copy.getPlacement()).isEqualTo(original.getPlacement());
                assertThat(RandomMessages.fields(untagged(new RawMessageBuilder(copy))))
                        .isEqualTo(RandomMessages.fields(untagged(new RawMessageBuilder(original)
                                .eventTime(original.getEventTime())
                                .origin(original.getId(), "old"))));
            });
            assertThat(pendingIds(fresh, "b"))
                    .isEqualTo(originals.stream()
                            .skip(100)
                            .map(StoredMessage::getId)
                            .toList());
            assertThat(pendingIds(fresh, "a"))
                    .isEqualTo(originals.stream()
                            .skip(200)
                            .filter(message -> !message.getReplicationClusters().equals(List.of("b")))
                            .map(StoredMessage::getId)
                            .toList());
        }
    }

    private static Message undelayed(Message message, int number) {
        RawMessageBuilder builder = new RawMessageBuilder(message).producer("p").sequenceId(number);
        return (message.getDeliverAfterMillis() != Message.UNSET
                        ? builder.deliverAfter(Duration.ZERO)
                        : builder.deliverAt(1_700_000_000))
                .build();
    }

    private static Message untagged(RawMessageBuilder message) {
        return message.disableReplication(false).replicationClusters(List.of()).build();
    }

    @Test
    void anyPartsOfTwoExportsInAnyOrderStoreEachMessageOnce() {
        Consumer<StoreFixture> fill = old -> IntStream.range(0, 100)
                .forEach(i ->
                        old.send(i % 10 == 0 ? message("same").deliverAfter(Duration.ofHours(1)) : message("same")));
        List<String> lines = Stream.concat(export("one", fill).stream(), export("two", fill).stream())
                .toList();
        Random random = new Random(2);
        try (StoreFixture fresh = open("new", A_AND_B)) {
            long imported = 0;
            for (int round = 0; round < 40; round++) {
                List<String> some = random.ints(4, 0, 195)
                        .mapToObj(from -> lines.subList(from, from + 5))
                        .flatMap(List::stream)
                        .toList();
                imported += importLines(fresh, some, PLAIN).imported();
            }
            fresh.reopen(A_AND_B);
            assertThat(importLines(fresh, lines, PLAIN))
                    .isEqualTo(new ImportResult(200 - imported, 200 - imported, imported, 0, 0, 0, true));
            fresh.advanceTime(2 * HOUR);
            assertThat(pendingIds(fresh, "a")).hasSize(200).doesNotHaveDuplicates();
            assertThat(importLines(fresh, lines.subList(0, 199), PLAIN))
                    .isEqualTo(new ImportResult(0, 0, 199, 0, 0, 0, false));
        }
    }

    @Test
    void ofTwoRequestsWithTheSameLinesOnlyOneStoresThem() {
        List<String> lines = export("old", old -> old.send(message("v")));
        try (StoreFixture fresh = open("new", A_AND_B)) {
            ImportRequest late = read(fresh, lines, PLAIN);
            importLines(fresh, lines, PLAIN);
            assertThatThrownBy(late.commit()::join).hasMessageContaining("send this one again");
            assertThat(fresh.values()).containsExactly("v");
        }
    }

    @ParameterizedTest
    @CsvSource({"0, 60", "20, 40", "90, 0", "-1000, 60", "1000000, 60"})
    void aDelayCountsTheTimeSinceTheExportOnlyIfThatIsPlausible(long minutesLater, long minutesLeft) {
        List<String> lines = export("old", old -> {
            old.send(message("after").deliverAfter(Duration.ofHours(2)));
            old.advanceTime(HOUR);
        });
        try (StoreFixture fresh = open("new", A_AND_B)) {
            fresh.stepWallClock(HOUR + minutesLater * 60_000);
            importLines(fresh, lines, PLAIN);
            if (minutesLeft > 0) {
                fresh.advanceTime(minutesLeft * 60_000 - 1);
                assertThat(fresh.values()).isEmpty();
            }
            fresh.advanceTime(2);
            assertThat(fresh.stored()).singleElement().returns("old", message -> message.getProperty("sluice-source"));
        }
    }

    @Test
    void deadLettersStayDeadAndTablesDoNotSeeThemOrTheirReplays() {
        List<String> ids = new ArrayList<>();
        List<String> lines = export("old", old -> {
            old.send(
                    message("dead").key("k"),
                    message("replayed").key("k"),
                    message("latest").key("k"));
            old.stored().forEach(message -> ids.add(message.getId()));
            refuse(old, 0, 1);
            old.store
                    .update(commit -> old.store.deadLetters().remove(commit, "a", TOPIC, 1, 2, true))
                    .join();
        });
        try (StoreFixture fresh = open("new", A_AND_B + "sluice.table.latest.topic=t")) {
            importLines(fresh, lines, PLAIN);
            assertThat(fresh.table("latest").get("k".getBytes(UTF_8)).getText()).isEqualTo("latest");
            assertThat(pendingIds(fresh, "b")).isEqualTo(ids);
            assertThat(pendingIds(fresh, "a")).containsExactly(ids.get(1), ids.get(0));

            fresh.deliver("a");
            List<String> dead = new ArrayList<>();
            fresh.store
                    .deadLetters()
                    .scan(
                            "a",
                            fresh.store.topic(TOPIC),
                            0,
                            10,
                            letter -> dead.add(letter.message().getId() + letter.reason()));
            assertThat(dead).containsExactly(ids.get(0) + "too large");
            assertThat(Stream.of(LaneCounter.ACCEPTED, LaneCounter.DELIVERED, LaneCounter.DEAD_LETTERS)
                            .map(fresh.lane("a")::count))
                    .containsExactly(2L, 1L, 1L);
            assertThat(importLines(fresh, lines, PLAIN).imported()).isZero();
        }
    }

    @Test
    void anExportFollowsPurgesAndReplaysAndADeletedTopicCanBeImportedAgain() {
        List<String> ids = new ArrayList<>();
        List<String> lines = export("old", old -> {
            old.send(message("replayed for a"), message("purged"), message("purged for b"), message("kept"));
            old.stored().forEach(message -> ids.add(message.getId()));
            old.deliver("a");
            old.topics()
                    .purge(TOPIC, null, new Selection(1L, 1L, null, null), false)
                    .join();
            old.topics()
                    .purge(TOPIC, "b", new Selection(2L, 2L, null, null), false)
                    .join();
            old.topics()
                    .replay(TOPIC, "a", new Selection(0L, 0L, null, null), false)
                    .join();
        });
        try (StoreFixture fresh = open("new", A_AND_B)) {
            importLines(fresh, lines, PLAIN);
            assertThat(fresh.values()).containsExactly("replayed for a", "purged for b", "kept");
            assertThat(pendingIds(fresh, "a")).containsExactly(ids.get(0));
            assertThat(pendingIds(fresh, "b")).containsExactly(ids.get(0), ids.get(3));

            fresh.topics().delete(TOPIC, false).join();
            assertThat(importLines(fresh, lines, PLAIN).imported()).isEqualTo(3);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "sluice.table.latest.value=/v"})
    void anImportedMessageDoesNotReplaceANewerRowFromAnotherSource(String mapping) {
        List<String> lines = export("old", old -> {
            old.send(keyed("kept", "old", 10), keyed("replaced", "old", 30), keyed("unordered", "first", 30));
            old.send(keyed("not deleted", "", 10).nullValue(), keyed("unordered", "second", 10));
            old.send(keyed("written later", "old", 30));
        });
        String configuration = A_AND_B + "sluice.table.latest.topic=t\n" + mapping;
        try (StoreFixture fresh = open("new", configuration)) {
            fresh.send(keyed("kept", "own", 20), keyed("replaced", "own", 20), keyed("not deleted", "own", 20));
            importLines(fresh, lines, PLAIN);
            fresh.send(keyed("written later", "own", 20));

            Map<String, String> rows = StoreFixture.rows(fresh.table("latest"), KeyRange.ALL);
            assertThat(rows).hasSize(5);
            Map.of(
                            "kept",
                            "own",
                            "replaced",
                            "old",
                            "unordered",
                            "second",
                            "not deleted",
                            "own",
                            "written later",
                            "own")
                    .forEach((key, value) -> assertThat(rows.get(key)).as(key).contains(value));
            fresh.crash(configuration);
            assertThat(StoreFixture.rows(fresh.table("latest"), KeyRange.ALL)).isEqualTo(rows);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "sluice.table.latest.value=/v", "sluice.table.latest.compaction=event-time"})
    void anImportedMessageDoesNotBringBackAKeyThatWasDeletedLater(String setting) {
        List<String> lines = export(
                "old",
                old -> old.send(keyed("saved", "old", 10), keyed("unsaved", "old", 10), keyed("newer", "old", 30)));
        String configuration = A_AND_B + "sluice.table.latest.topic=t\n" + setting;
        try (StoreFixture fresh = open("new", configuration)) {
            fresh.send(
                    keyed("saved", "", 20).nullValue(), keyed("newer", "", 20).nullValue());
            assertThat(StoreFixture.rows(fresh.table("latest"), KeyRange.ALL)).isEmpty();
            fresh.tables.save();
            fresh.reopen(configuration);
            fresh.send(keyed("unsaved", "", 20).nullValue());
            importLines(fresh, lines, PLAIN);

            assertThat(StoreFixture.rows(fresh.table("latest"), KeyRange.ALL)).containsOnlyKeys("newer");
            fresh.crash(configuration);
            assertThat(StoreFixture.rows(fresh.table("latest"), KeyRange.ALL)).containsOnlyKeys("newer");
        }
    }

    @Test
    void aTableSaysSoIfAnImportMayBringBackAKeyWhoseDeleteItHasForgotten() {
        List<String> lines = export("old", old -> old.send(keyed("newer", "old", 30), keyed("deleted", "old", 10)));
        try (StoreFixture fresh = open("new", SMALL_WITH_TABLE)) {
            fresh.send(keyed("deleted", "", 20).nullValue());
            fresh.tables.save();
            deleteManyKeys(fresh);
            fresh.reopen(SMALL_WITH_TABLE);
            importLines(fresh, lines.subList(0, 1), PLAIN);
            assertThat(freshness(fresh).state()).isEqualTo(Freshness.State.LIVE);

            importLines(fresh, lines, PLAIN);
            assertThat(freshness(fresh).state()).isEqualTo(Freshness.State.STALE);
            fresh.reopen(SMALL_WITH_TABLE);
            assertThat(freshness(fresh).error()).contains("an import may have brought back keys");

            fresh.table("latest").rebuild().join();
            assertThat(freshness(fresh).state()).isEqualTo(Freshness.State.LIVE);
            fresh.crash(SMALL_WITH_TABLE);
            assertThat(freshness(fresh).state()).isEqualTo(Freshness.State.LIVE);
            assertThat(StoreFixture.rows(fresh.table("latest"), KeyRange.ALL)).containsOnlyKeys("newer", "deleted");
        }
    }

    @Test
    void forgottenDeletesOfTheSameSourceLeaveATableLive() {
        List<String> lines = export("old", old -> {
            deleteManyKeys(old);
            old.send(keyed("earlier time", "old", 10));
        });
        try (StoreFixture fresh = open("new", SMALL_WITH_TABLE)) {
            DeleteMark before = fresh.table("latest").deleteMark();
            importLines(fresh, lines.subList(0, lines.size() - 1), PLAIN);
            fresh.tables.save();
            assertThat(fresh.table("latest").deletedSince(before, KeyRange.ALL, 1))
                    .isNull();
            importLines(fresh, lines, PLAIN);
            assertThat(freshness(fresh).state()).isEqualTo(Freshness.State.LIVE);
        }
    }

    @Test
    void anImportCountsTheKeyedMessagesThatABrokerMayGetAfterNewerOnes() throws IOException {
        List<String> lines = export("old", old -> old.send(large("k"), keyed("k", "later", 40), message("no key")));
        try (StoreFixture used = open("used", A_AND_B)) {
            used.send(keyed("k", "own", 50));
            assertThat(importLines(used, lines, PLAIN).outOfOrder()).isEqualTo(2);
        }
        try (StoreFixture fresh = open("new", A_AND_B)) {
            assertThat(importLines(fresh, lines.subList(0, 1), PLAIN).outOfOrder())
                    .isZero();
            assertThat(importLines(fresh, lines, PLAIN).outOfOrder()).isZero();
            fresh.reopen(A_AND_B);
        }
        loseLargeBatches();
        try (StoreFixture repaired = open("new", A_AND_B)) {
            assertThat(importLines(repaired, lines, PLAIN).outOfOrder()).isOne();
        }
    }

    /** Deletes more keys than a table in a small store remembers. */
    private static void deleteManyKeys(StoreFixture fixture) {
        fixture.send(
                TOPIC,
                IntStream.range(0, 300)
                        .mapToObj(i ->
                                keyed(i + "x".repeat(4_000), "", 20).nullValue().build())
                        .toList());
        fixture.tables.save();
    }

    private static Freshness freshness(StoreFixture fixture) {
        return fixture.table("latest").catchUp().join();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "sluice.table.latest.value=/v"})
    void anExportOfSeveralSourcesYieldsTheRowsOfItsOwnStore(String mapping) {
        String withTable = A_AND_B + "sluice.table.latest.topic=t\n" + mapping;
        List<String> first = export(
                "old",
                old -> old.send(
                        keyed("own later", "old", 30), keyed("own earlier", "old", 10), keyed("deleted", "old", 30)));
        List<String> second = export("new", fresh -> {
            fresh.send(keyed("own earlier", "own", 20));
            importLines(fresh, first, PLAIN);
            fresh.send(keyed("own later", "own", 20), keyed("deleted", "", 20).nullValue(), keyed("third", "own", 20));
        });
        List<String> third = export("third", fresh -> {
            fresh.send(keyed("third", "third", 25));
            importLines(fresh, second, PLAIN);
        });
        try (StoreFixture last = open("last", withTable)) {
            last.send(keyed("third", "last", 26));
            importLines(last, third, PLAIN);
            Map<String, String> rows = StoreFixture.rows(last.table("latest"), KeyRange.ALL);
            assertThat(rows).containsOnlyKeys("own later", "own earlier", "third");
            assertThat(List.of(rows.get("own later"), rows.get("own earlier")))
                    .allMatch(value -> value.contains("own"));
            assertThat(rows.get("third")).contains("last");
        }
    }

    @Test
    void aRestoredMessageReplacesAnOlderOneThatWasImportedAfterIt() throws IOException {
        List<String> newer = export("one", old -> old.send(large("k")));
        List<String> older = export("two", old -> old.send(keyed("k", "older", 10)));
        try (StoreFixture fresh = open("new", A_AND_B)) {
            importLines(fresh, newer, PLAIN);
            importLines(fresh, older, PLAIN);
            fresh.reopen(A_AND_B);
        }
        loseLargeBatches();
        try (StoreFixture repaired = open("new", A_AND_B + "sluice.table.latest.topic=t")) {
            importLines(repaired, newer, PLAIN);
            assertThat(StoreFixture.rows(repaired.table("latest"), KeyRange.ALL).get("k"))
                    .hasSizeGreaterThan(10_000);
        }
    }

    @Test
    void aSecondImportRestoresADelayedMessageThatWasLostAfterItBecameDue() throws IOException {
        List<String> lines = export(
                "old",
                old -> Stream.of(large("delivered"), large("lost"), large("replaced"))
                        .forEach(message -> {
                            old.send(message.deliverAfter(Duration.ofHours(2)));
                            old.advanceTime(HOUR / 2);
                        }));
        try (StoreFixture fresh = open("new", A_AND_B)) {
            fresh.stepWallClock(7 * HOUR / 4);
            importLines(fresh, lines, PLAIN);
            fresh.advanceTime(HOUR / 2);
            fresh.deliver("a");
            fresh.deliver("b");
            fresh.saveTablesAndTrim();
            fresh.send(keyed("lost", "earlier", 50));
            fresh.advanceTime(HOUR);
            fresh.send(keyed("replaced", "later", 10));
            fresh.reopen(A_AND_B);
        }
        loseLargeBatches();
        try (StoreFixture repaired = open("new", A_AND_B + "sluice.table.latest.topic=t")) {
            assertThat(importLines(repaired, lines, PLAIN).imported()).isEqualTo(2);
            assertThat(importLines(repaired, lines, PLAIN).imported()).isZero();
            assertThat(repaired.stored())
                    .extracting(Message::getKey)
                    .containsExactly("lost", "replaced", "lost", "replaced");
            Map<String, String> rows = StoreFixture.rows(repaired.table("latest"), KeyRange.ALL);
            assertThat(rows.get("lost")).hasSizeGreaterThan(10_000);
            assertThat(rows.get("replaced")).contains("later");
        }
    }

    /** The event times run backwards, so only the order of the first import tells which value is the later one. */
    @Test
    void aSecondImportRestoresOnlyWhatARepairHasLostAndReplacesNoLaterValue() throws IOException {
        List<String> lines = export("old", old -> {
            old.send(keyed("only lost", "before", 50));
            old.send(large("replaced"), large("deleted"), large("own"), large("only lost"));
            old.send(keyed("replaced", "later", 10), keyed("deleted", "", 10).nullValue());
        });
        try (StoreFixture fresh = open("new", A_AND_B)) {
            Stream.of(1, 5, 7).forEach(count -> importLines(fresh, lines.subList(0, count), PLAIN));
            fresh.send(keyed("own", "later", 10));
            fresh.reopen(A_AND_B);
        }
        loseLargeBatches();
        String withTable = A_AND_B + "sluice.table.latest.topic=t";
        for (int loss = 1; loss <= 2; loss++) {
            try (StoreFixture repaired = open("new", withTable)) {
                assertThat(repaired.stored()).hasSize(4);
                assertThat(importLines(repaired, lines, PLAIN).imported()).isEqualTo(4);
                assertThat(importLines(repaired, lines, PLAIN).imported()).isZero();

                assertThat(pendingIds(repaired, "a")).hasSize(8).doesNotHaveDuplicates();
                Map<String, String> rows = StoreFixture.rows(repaired.table("latest"), KeyRange.ALL);
                assertThat(rows).containsOnlyKeys("replaced", "own", "only lost");
                assertThat(List.of(rows.get("replaced"), rows.get("own"))).containsOnly("{\"v\": \"later\"}");
                assertThat(rows.get("only lost")).doesNotContain("before");
                repaired.reopen(withTable);
            }
            loseLargeBatches();
        }
    }

    @Test
    void anExportListsRestoredMessagesInTheirOldPlaces() throws IOException {
        List<String> ids = new ArrayList<>();
        List<String> lines = export("old", old -> {
            old.send(large("replaced"), large("also lost"), keyed("replaced", "later", 10));
            old.send(large("deleted"), keyed("deleted", "", 10).nullValue());
            old.stored().forEach(message -> ids.add(message.getId()));
        });
        try (StoreFixture fresh = open("new", A_AND_B)) {
            IntStream.rangeClosed(1, 5).forEach(count -> importLines(fresh, lines.subList(0, count), PLAIN));
            fresh.reopen(A_AND_B);
        }
        loseLargeBatches();
        List<String> again = export("new", repaired -> {
            assertThat(importLines(repaired, lines.subList(3, 5), PLAIN).imported())
                    .isOne();
            assertThat(importLines(repaired, lines.subList(0, 1), PLAIN).imported())
                    .isOne();
            assertThat(importLines(repaired, lines, PLAIN).imported()).isOne();
        });
        try (StoreFixture third = open("third", A_AND_B + "sluice.table.latest.topic=t")) {
            importLines(third, again, PLAIN);

            assertThat(third.stored()).extracting(StoredMessage::getId).isEqualTo(ids);
            assertThat(StoreFixture.rows(third.table("latest"), KeyRange.ALL))
                    .containsOnlyKeys("replaced", "also lost")
                    .containsEntry("replaced", "{\"v\": \"later\"}");
        }
    }

    @Test
    void aRestoredMessageGoesOnlyToTheClustersThatLackIt() throws IOException {
        List<String> lines = export("old", old -> old.send(large("delivered"), large("half delivered")));
        try (StoreFixture fresh = open("new", A_AND_B)) {
            importLines(fresh, lines.subList(0, 1), PLAIN);
            fresh.deliver("b");
            importLines(fresh, lines, PLAIN);
            fresh.deliver("a");
            fresh.saveTablesAndTrim();
            fresh.reopen(A_AND_B);
        }
        loseLargeBatches();
        try (StoreFixture repaired = open("new", A_AND_B)) {
            importLines(repaired, lines, PLAIN);

            assertThat(repaired.stored()).extracting(Message::getKey).containsExactly("half delivered");
            assertThat(pendingIds(repaired, "a")).isEmpty();
            assertThat(pendingIds(repaired, "b")).hasSize(1);
        }
    }

    @Test
    void aSecondImportRestoresALostDelayedMessageAndNoOther() throws IOException {
        byte[] noise = new byte[600 << 10];
        new Random(4).nextBytes(noise);
        List<String> lines = export("old", old -> {
            old.send(Stream.of("kept", "cancelled", "kept too")
                    .map(value -> message(value).deliverAfter(Duration.ofHours(1)))
                    .toArray(MessageBuilder[]::new));
            old.send(message("cancelled alone").deliverAfter(Duration.ofMinutes(90)));
            old.send(Message.builder().value(noise).deliverAfter(Duration.ofHours(2)));
        });
        try (StoreFixture fresh = open("new", A_AND_B)) {
            importLines(fresh, lines, PLAIN);
            List<DelayId> ids = new ArrayList<>();
            fresh.store
                    .schedule()
                    .walk(new ScheduleHeads(), fresh.store.clock().now(), entry -> ids.add(entry.first()));
            Stream.of(ids.get(0).plus(1), ids.get(1))
                    .forEach(id -> assertThat(
                                    fresh.intake.cancel(id, topic -> {}).join())
                            .isTrue());
            fresh.reopen(A_AND_B);
        }
        loseLargeBatches();
        try (StoreFixture repaired = open("new", A_AND_B)) {
            assertThat(importLines(repaired, lines, PLAIN).imported()).isOne();
            assertThat(repaired.store.topic(TOPIC).delayed()).isEqualTo(3);
        }
    }

    /** Returns a message that is stored in a blob file. */
    private static MessageBuilder large(String key) {
        byte[] noise = new byte[10_000];
        new Random(key.hashCode()).nextBytes(noise);
        return keyed(key, Base64.getEncoder().encodeToString(noise), 30);
    }

    private void loseLargeBatches() throws IOException {
        for (Path file : Harness.files(folder.resolve("new"), "CURRENT|.*blob")) {
            Files.delete(file);
        }
    }

    private static MessageBuilder keyed(String key, String value, long second) {
        return message("{\"v\": \"" + value + "\"}").key(key).eventTime(1_800_000_000_000L + second * 1_000);
    }

    @Test
    void aRepairForgetsOnlyTheImportsOfTopicsThatHaveLostMessages() throws IOException {
        byte[] noise = new byte[10_000];
        new Random(4).nextBytes(noise);
        List<String> lines = export("old", old -> {
            old.send(message("small"));
            old.send("large", List.of(Message.builder().value(noise).build()));
        });
        try (StoreFixture fresh = open("new", A_AND_B)) {
            importLines(fresh, lines, PLAIN);
            fresh.reopen(A_AND_B);
        }
        Files.delete(Harness.files(folder.resolve("new"), "CURRENT").get(0));
        try (StoreFixture repaired = open("new", A_AND_B)) {
            assertThat(repaired.store.damageReports()).isNotEmpty();
            assertThat(importLines(repaired, lines, PLAIN).imported()).isZero();
        }
        loseLargeBatches();
        try (StoreFixture repaired = open("new", A_AND_B)) {
            assertThat(importLines(repaired, lines, PLAIN).imported()).isOne();
            assertThat(repaired.values()).containsExactly("small");
        }
    }

    @Test
    void aStoreDoesNotImportWhatItHoldsItself() {
        List<String> lines = export("old", old -> {
            old.send(message("dead"), message("stored"), message("delayed").deliverAfter(Duration.ofHours(1)));
            refuse(old, 0);
        });
        try (StoreFixture same = open("old", A_AND_B)) {
            assertThat(importLines(same, lines, PLAIN)).isEqualTo(new ImportResult(0, 0, 4, 0, 0, 0, true));
        }
    }

    @Test
    void aClusterThatTheAgentLacksMustBeRenamedOrLeftOut() {
        List<String> lines = export(
                "old",
                old -> old.send(
                        message("all"),
                        message("only b").replicationClusters(List.of("b")),
                        message("only a").replicationClusters(List.of("a"))));
        try (StoreFixture fresh = open("new", "sluice.cluster.c.servers=c:1\nsluice.cluster.d.servers=d:1")) {
            assertThatThrownBy(() -> importLines(fresh, lines, new ImportOptions(Map.of("a", "c"), "new", 41)))
                    .hasMessageContainingAll("line 41", "cluster 'b'", "--cluster OLD=NEW");
            assertThat(fresh.store.topics()).isEmpty();

            importLines(fresh, lines, new ImportOptions(ImportOptions.parseClusters("a=c,b="), "new", 1));
            assertThat(fresh.store.topic(TOPIC).lanes()).containsOnlyKeys("c");
            assertThat(pendingIds(fresh, "c"))
                    .containsExactly(
                            fresh.stored().get(0).getId(), fresh.stored().get(2).getId());
        }
    }

    @Test
    void messagesWithoutAClusterYetGoToTheTopicsClusters() {
        try (StoreFixture old = open("old", "")) {
            old.send(message("waits"));
        }
        try (StoreFixture fresh = open("new", A_AND_B + "sluice.topic.t.clusters=b")) {
            importLines(fresh, StoreFixture.export(folder.resolve("old")), PLAIN);
            assertThat(fresh.store.topic(TOPIC).lanes()).containsOnlyKeys("b");
        }
    }

    @Test
    void anExportOfTheFirstReleaseIsImportedOnceWithEverythingPending() {
        List<String> lines = """
                {"position":1,"id":"00000000000000aa-1","value":"keyed","eventTime":5,"publishTime":1800000000000,"topic":"t","state":"stored"}
                {"position":2,"id":"00000000000000aa-2","value":"for b","eventTime":5,"clusters":["b"],"publishTime":1800000000000,"topic":"t","state":"stored"}
                {"value":"same","eventTime":1800000000000,"deliverAfter":"3600000ms","topic":"t","state":"delayed"}
                {"value":"same","eventTime":1800000000000,"deliverAfter":"3600000ms","topic":"t","state":"delayed"}
                """.lines().toList();
        try (StoreFixture fresh = open("new", A_AND_B)) {
            assertThatThrownBy(() -> importLines(fresh, lines, new ImportOptions(Map.of(), null, 1)))
                    .hasMessageContaining("--source NAME");
            assertThat(importLines(fresh, lines.subList(0, 3), PLAIN))
                    .isEqualTo(new ImportResult(3, 3, 0, 0, 2, 0, true));
            assertThat(importLines(fresh, lines.subList(2, 4), new ImportOptions(Map.of(), "new", 3))
                            .imported())
                    .isOne();
            fresh.advanceTime(HOUR - 1);
            assertThat(pendingIds(fresh, "a")).containsExactly("00000000000000aa-1");
            fresh.advanceTime(1);
            assertThat(pendingIds(fresh, "b")).hasSize(4).doesNotHaveDuplicates();
        }
    }

    @Test
    void aFullStoreRefusesAndRemembersNothingOfTheRequest() {
        byte[] noise = new byte[600_000];
        new Random(3).nextBytes(noise);
        List<String> lines = export("old", old -> old.send(Message.builder().value(noise)));
        try (StoreFixture fresh = open("new", A_AND_B + "sluice.topic.t.max-size=1M")) {
            fresh.send(Message.builder().value(noise));
            assertThatThrownBy(() -> importLines(fresh, lines, PLAIN)).hasCauseInstanceOf(StoreFullException.class);
            fresh.reopen(A_AND_B);
            assertThat(importLines(fresh, lines, PLAIN).imported()).isOne();
        }
    }

    @Test
    void theLargestValueOfZerosFitsIntoARequest() {
        List<String> lines = export("old", old -> old.send(Message.builder().value(new byte[8 << 20])));
        assertThat(lines.get(0).length()).isLessThan(12 << 20);
        try (StoreFixture fresh = open("new", A_AND_B)) {
            importLines(fresh, lines, PLAIN);
            assertThat(ByteBuffer.wrap(fresh.stored().get(0).getData()).equals(ByteBuffer.allocate(8 << 20)))
                    .isTrue();
        }
    }

    private static void refuse(StoreFixture fixture, long... positions) {
        NavigableMap<Long, String> reasons = new TreeMap<>();
        LongStream.of(positions).forEach(position -> reasons.put(position, "too large"));
        fixture.store
                .update(commit -> fixture.store.deadLetters().mark(commit, "a", TOPIC, reasons))
                .join();
        fixture.deliver("a");
    }

    private StoreFixture open(String name, String configuration) {
        return new StoreFixture(folder.resolve(name), configuration);
    }

    private List<String> export(String name, Consumer<StoreFixture> fill) {
        try (StoreFixture old = open(name, A_AND_B)) {
            old.store.update(commit -> AgentName.write(commit, name)).join();
            fill.accept(old);
        }
        return StoreFixture.export(folder.resolve(name));
    }

    private static ImportResult importLines(StoreFixture into, List<String> lines, ImportOptions options) {
        return read(into, lines, options).commit().join();
    }

    private static ImportRequest read(StoreFixture into, List<String> lines, ImportOptions options) {
        byte[] body = String.join("\n", lines).getBytes(UTF_8);
        ImportRequest request = into.intake.beginImport(options);
        request.read(body, body.length, bytes -> {});
        return request;
    }

    /** Selects the messages as a lane does, and checks that the lane's counter agrees. */
    private static List<String> pendingIds(StoreFixture fixture, String cluster) {
        List<String> ids = new ArrayList<>();
        fixture.store.read(fixture.store.topic(TOPIC), fixture.lane(cluster).cursor(), batch -> {
            List<StoredMessage> messages = batch.messages();
            batch.chunk().indexesFor(cluster).stream()
                    .forEach(index -> ids.add(messages.get(index).getId()));
            return true;
        });
        assertThat(fixture.lane(cluster).pending()).isEqualTo(ids.size());
        return ids;
    }
}
