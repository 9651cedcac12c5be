package dev.sluice.table;

import static dev.sluice.store.StoreFixture.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.message.Message;
import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.state.KeyRange;
import dev.sluice.table.query.Filter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Local tables on the real store. */
class TablesTest {
    private static final String TABLE = StoreFixture.A_AND_B + "sluice.table.t.topic=t\n";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4})
    void readsAndWatchesAgreeWithAMap(int seed) {
        Random random = new Random(seed);
        boolean byEventTime = seed % 2 == 0;
        String configuration = TABLE + (byEventTime ? "sluice.table.t.compaction=event-time" : "");
        TreeMap<String, String> rows = new TreeMap<>();
        Map<String, Integer> times = new HashMap<>();
        Map<Watch, List<String>> expected = new HashMap<>();
        try (StoreFixture fixture = new StoreFixture(folder, configuration)) {
            for (int step = 0; step < 400; step++) {
                String key = "k" + random.nextInt(40);
                switch (random.nextInt(16)) {
                    case 0 -> fixture.tables.save();
                    case 1 -> {
                        expected.forEach(
                                (watch, events) -> assertThat(drain(watch)).isEqualTo(events));
                        expected.clear();
                        fixture.reopen(configuration);
                    }
                    case 2, 3 -> {
                        List<String> events = new ArrayList<>();
                        rows.forEach((k, value) -> events.add("ROW " + k + "=" + value));
                        events.add("READY");
                        expected.put(table(fixture).watch(KeyRange.ALL, Filter.NONE, Long.MAX_VALUE), events);
                    }
                    default -> {
                        String value = random.nextInt(4) == 0 ? "" : "v" + step + "x".repeat(random.nextInt(600));
                        int time = random.nextInt(step + 1);
                        fixture.send(message(value).key(key).eventTime(time), message("keyless"));
                        if (!byEventTime || time >= times.getOrDefault(key, 0)) {
                            times.put(key, time);
                            rows.compute(key, (k, old) -> value.isEmpty() ? null : value);
                            expected.values()
                                    .forEach(events ->
                                            events.add((value.isEmpty() ? "DELETE " : "PUT ") + key + "=" + value));
                        }
                    }
                }
                assertThat(value(fixture, key)).isEqualTo(rows.get(key));
                assertThat(scan(fixture, KeyRange.ALL.after(bytes(key))))
                        .containsExactlyEntriesOf(rows.tailMap(key, false));
                assertThat(scan(fixture, KeyRange.ALL.withPrefix(bytes("k1")).before(bytes("k15"))))
                        .containsExactlyEntriesOf(rows.subMap("k1", "k15"));
            }
        }
    }

    @Test
    void aPrefixOfTheHighestByteHasNoEnd() {
        try (StoreFixture fixture = new StoreFixture(folder, TABLE)) {
            fixture.send(
                    message("a").keyBytes(new byte[] {-1}),
                    message("b").keyBytes(new byte[] {-1, -1, 7}),
                    message("c").keyBytes(new byte[] {-2, -1}),
                    message("d").keyBytes(new byte[0]));
            fixture.tables.save();
            assertThat(scan(fixture, KeyRange.ALL.withPrefix(new byte[] {-1})).values())
                    .containsExactly("a", "b");
            assertThat(scan(fixture, KeyRange.ALL.withPrefix(new byte[] {-2, -1}))
                            .values())
                    .containsExactly("c");
            assertThat(value(fixture, "")).isEqualTo("d");
        }
    }

    @Test
    void aMappingTakesTheValueAndAFailureKeepsTheOldOne() {
        String configuration = TABLE + "sluice.table.t.value=/a/b\nsluice.table.t.key-prefix=k\n"
                + "sluice.table.p.topic=t\nsluice.table.p.value=property:unit\n"
                + "sluice.table.m.topic=t\nsluice.table.m.value=metadata:eventTime";
        try (StoreFixture fixture = new StoreFixture(folder, configuration)) {
            fixture.send(
                    message("{\"x\":[1],\"a\":{\"b\":\"t\\u00e9xt\"}}")
                            .key("k1")
                            .property("unit", "C")
                            .eventTime(7),
                    message("{\"a\":{\"b\":{\"c\": [1.50, 2]},\"z\":1}}").key("k2"),
                    message("{\"a\":{\"b\":1.50}}").key("k3"),
                    message("{\"a\":{\"b\":1}}").key("k4").property("unit", "F"),
                    message("{\"a\":{\"b\":\"\"}}").key("k5"),
                    message("{\"a\":{\"b\":1}}").key("other"));
            fixture.send(
                    message("not JSON").key("k2"),
                    message("{\"a\":{}}").key("k3"),
                    message("{\"a\":{\"b\":2}").key("k3"),
                    message("{\"a\":{\"b\":null}}").key("k4"));
            fixture.reopen(configuration);
            assertThat(scan(fixture, KeyRange.ALL))
                    .isEqualTo(Map.of("k1", "t\u00e9xt", "k2", "{\"c\": [1.50, 2]}", "k3", "1.50", "k5", ""));
            assertThat(table(fixture).status().details().mappingFailures()).isEqualTo(3);
            assertThat(fixture.table("p").get(bytes("k1")).getText()).isEqualTo("C");
            assertThat(fixture.table("p").get(bytes("k4"))).isNull();
            assertThat(fixture.table("m").get(bytes("k1")).getText()).isEqualTo("7");
        }
    }

    @Test
    void aTableIsBuiltFromWhatIsLeftAndKeepsItsRowsUntilItIsDropped() {
        try (StoreFixture fixture = new StoreFixture(folder, StoreFixture.A_AND_B)) {
            fixture.send(message("1").key("trimmed"));
            deliverAndTrim(fixture);
            fixture.send(message("{\"n\":2}").key("held"));
            assertThatThrownBy(() -> fixture.tables.declare("view", Map.of("topic", "t"), false))
                    .hasMessageContaining("1 messages of topic t have been trimmed");
            fixture.reopen(TABLE);
            assertThat(scan(fixture, KeyRange.ALL)).containsOnlyKeys("held");
            assertThat(table(fixture).status().details().missedMessages()).isEqualTo(1);
            assertThatThrownBy(() -> fixture.tables.drop("t")).hasMessageContaining("still configured");

            fixture.reopen(TABLE + "sluice.table.t.value=/n");
            assertThat(value(fixture, "held")).isEqualTo("2");
            fixture.reopen(StoreFixture.A_AND_B);
            fixture.send(message("3").key("missed"));
            deliverAndTrim(fixture);
            assertThat(fixture.tables.statuses().get("t").details()).isNull();
            fixture.reopen(TABLE);
            assertThat(scan(fixture, KeyRange.ALL)).isEqualTo(Map.of("held", "{\"n\":2}"));
            assertThat(table(fixture).status().details().missedMessages()).isEqualTo(2);

            fixture.reopen(StoreFixture.A_AND_B);
            assertThat(fixture.tables.drop("t")).isTrue();
            fixture.store.rows().deleteDiscarded(fixture.store);
            assertThat(fixture.store.rows().get(1, bytes("held"))).isNull();
            fixture.reopen(TABLE);
            assertThat(scan(fixture, KeyRange.ALL)).isEmpty();
        }
    }

    @Test
    void aTableThatIsOutOfUseDuringARepairComesBackMarked() {
        try (StoreFixture fixture = new StoreFixture(folder, TABLE)) {
            fixture.send(message("1").key("k"));
            fixture.reopen(StoreFixture.A_AND_B);
            fixture.tables.markAllDamaged();
            fixture.reopen(TABLE);
            assertThat(table(fixture).status().details().freshness().error()).contains("the store was damaged");
        }
    }

    @Test
    void aDeclaredTableKeepsItsTextAndNeverStopsTheStart() {
        try (StoreFixture fixture =
                new StoreFixture(folder, "sluice.cluster.c.type=pulsar\nsluice.cluster.c.servers=pulsar://c:1")) {
            Table table = fixture.tables.declare(
                    "m", Map.of("cluster", "c", "topic", "tenant/space/t", "key-prefix", "a${b:c}"), false);
            assertThat(table.settings().given()).containsEntry("key-prefix", "a${b:c}");

            fixture.reopen("sluice.cluster.c.servers=c:1");
            assertThat(fixture.tables.statuses().get("m").details()).isNull();
            assertThat(fixture.tables.drop("m")).isTrue();
        }
    }

    @Test
    void aLargeTableIsBuiltInTheBackground() {
        try (StoreFixture fixture = new StoreFixture(folder, StoreFixture.A_AND_B)) {
            fixture.send(
                    "t",
                    IntStream.range(0, 30_000)
                            .mapToObj(i -> message("v").key("k" + i).build())
                            .toList());
            Table table = fixture.tables.declare("view", Map.of("topic", "t"), false);
            table.refresh().join();
            assertThat(StoreFixture.rows(table, KeyRange.ALL)).hasSize(30_000);
            fixture.reopen(StoreFixture.A_AND_B);
            assertThat(fixture.table("view").get(bytes("k29999"))).isNotNull();
        }
    }

    @Test
    void aSlowWatcherIsToldAndDroppedWhileAnotherGoesOn() {
        try (StoreFixture fixture = new StoreFixture(folder, TABLE);
                Watch slow = table(fixture).watch(KeyRange.ALL, Filter.NONE, Long.MAX_VALUE);
                Watch quick = table(fixture).watch(KeyRange.ALL, Filter.NONE, Long.MAX_VALUE)) {
            assertThat(drain(quick)).containsExactly("READY");
            for (int i = 0; i < 20; i++) {
                fixture.send(message("x".repeat(1 << 20)).key("k"));
                table(fixture).refresh().join();
                assertThat(((WatchEvent.RowEvent) quick.next()).kind()).isEqualTo(Kind.PUT);
            }
            assertThat(((WatchEvent.Dropped) slow.next()).reason()).contains("too slow");
        }
    }

    @Test
    void aWatcherThatStopsReadingItsSnapshotIsDroppedAndAnIdleOneIsNot() {
        try (StoreFixture fixture = new StoreFixture(folder, TABLE);
                Watch stalled = table(fixture).watch(KeyRange.ALL, Filter.NONE, Long.MAX_VALUE);
                Watch quiet = table(fixture).watch(KeyRange.ALL, Filter.NONE, Long.MAX_VALUE)) {
            drain(quiet);
            List.of(stalled, quiet, stalled, quiet).forEach(watch -> watch.dropIfStalled(1));
            assertThat(stalled.next()).isInstanceOf(WatchEvent.Dropped.class);
            assertThat(quiet.next()).isNull();
        }
    }

    /** Holding the table's lock stands for a table that is slow. */
    @Test
    void aBlockedTableDelaysNeitherTheWriterNorOtherTopicsButBoundsItsOwnLag() {
        try (StoreFixture fixture = new StoreFixture(folder, TABLE)) {
            CompletableFuture<?> third;
            synchronized (table(fixture).state()) {
                fixture.send(message("small").key("k"));
                fixture.send(message("x".repeat(2 << 20)).key("k"));
                AppendRequestBuilder request = fixture.intake.begin("t", 1);
                request.add(message("last").key("k").build());
                third = request.commit();

                assertThat(fixture.send("other", List.of(message("m").build())).count())
                        .isEqualTo(1);
                assertThat(fixture.store.end("t")).isEqualTo(3);
                assertThat(third).isNotDone();
            }

            assertThat(third).succeedsWithin(Duration.ofMinutes(1));
            assertThat(value(fixture, "k")).isEqualTo("last");
        }
    }

    @Test
    void everyReadReflectsItsThreadsAcknowledgedWritesWhileRowsAreBeingSaved() {
        try (StoreFixture fixture = new StoreFixture(folder, TABLE + "sluice.store.max-size=32M")) {
            ExecutorService threads = Executors.newFixedThreadPool(4);
            List<CompletableFuture<Void>> senders = IntStream.range(0, 4)
                    .mapToObj(sender -> CompletableFuture.runAsync(
                            () -> {
                                for (int i = 0; i < 300; i++) {
                                    String key = sender + "-" + i % 7;
                                    String value = i + "x".repeat(20_000);
                                    fixture.send(message(value).key(key));
                                    assertThat(
                                                    i % 2 == 0
                                                            ? value(fixture, key)
                                                            : scan(fixture, KeyRange.ALL)
                                                                    .get(key))
                                            .isEqualTo(value);
                                }
                            },
                            threads))
                    .toList();
            senders.forEach(CompletableFuture::join);
            threads.shutdown();

            Map<String, String> rows = scan(fixture, KeyRange.ALL);
            fixture.reopen(TABLE);
            assertThat(scan(fixture, KeyRange.ALL)).hasSize(28).isEqualTo(rows);
        }
    }

    @Test
    void aWatcherHearsOfAChangeThatNobodyReads() {
        try (StoreFixture fixture = new StoreFixture(folder, TABLE);
                Watch watch = table(fixture).watch(KeyRange.ALL, Filter.NONE, 0)) {
            CompletableFuture<String> appliedOn = new CompletableFuture<>();
            watch.onChange(() -> appliedOn.complete(Thread.currentThread().getName()));

            fixture.send(message("v").key("k"));

            assertThat(appliedOn).succeedsWithin(Duration.ofMinutes(1)).isEqualTo("sluice-tables");
            assertThat(drain(watch)).containsExactly("READY", "PUT k=v");
        }
    }

    private static void deliverAndTrim(StoreFixture fixture) {
        fixture.deliver("a");
        fixture.deliver("b");
        fixture.saveTablesAndTrim();
        assertThat(fixture.stored()).isEmpty();
    }

    private static List<String> drain(Watch watch) {
        List<String> events = new ArrayList<>();
        for (WatchEvent event = watch.next(); event != null; event = watch.next()) {
            events.add(
                    event instanceof WatchEvent.RowEvent row
                            ? row.kind() + " " + row.row().message().getKey() + "="
                                    + row.row().message().getText()
                            : event.getClass().getSimpleName().toUpperCase(Locale.ROOT));
        }
        return events;
    }

    private static Map<String, String> scan(StoreFixture fixture, KeyRange range) {
        return StoreFixture.rows(table(fixture), range);
    }

    private static String value(StoreFixture fixture, String key) {
        Message row = table(fixture).get(bytes(key));
        return row == null ? null : row.getText();
    }

    private static Table table(StoreFixture fixture) {
        return fixture.table("t");
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
