package dev.sluice.store;

import static dev.sluice.store.Rig.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.Message;
import dev.sluice.message.TableEvent;
import dev.sluice.message.TableEvent.Kind;
import dev.sluice.table.Range;
import dev.sluice.table.Table;
import dev.sluice.table.Watch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Local tables on the real store. */
class TablesTest {
    private static final String TABLE = Rig.A_AND_B + "sluice.table.t.topic=t\n";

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
        try (Rig rig = new Rig(folder, configuration)) {
            for (int step = 0; step < 400; step++) {
                String key = "k" + random.nextInt(40);
                switch (random.nextInt(16)) {
                    case 0 -> rig.tables.save();
                    case 1 -> {
                        expected.forEach(
                                (watch, events) -> assertThat(drain(watch)).isEqualTo(events));
                        expected.clear();
                        rig.reopen(configuration);
                    }
                    case 2, 3 -> {
                        List<String> events = new ArrayList<>();
                        rows.forEach((k, value) -> events.add("ROW " + k + "=" + value));
                        events.add("READY");
                        expected.put(table(rig).watch(Range.ALL, Long.MAX_VALUE), events);
                    }
                    default -> {
                        String value = random.nextInt(4) == 0 ? "" : "v" + step + "x".repeat(random.nextInt(600));
                        int time = random.nextInt(step + 1);
                        rig.send(message(value).key(key).eventTime(time), message("keyless"));
                        if (!byEventTime || time >= times.getOrDefault(key, 0)) {
                            times.put(key, time);
                            rows.compute(key, (k, old) -> value.isEmpty() ? null : value);
                            expected.values()
                                    .forEach(events ->
                                            events.add((value.isEmpty() ? "DELETE " : "PUT ") + key + "=" + value));
                        }
                    }
                }
                assertThat(value(rig, key)).isEqualTo(rows.get(key));
                assertThat(scan(rig, Range.ALL.after(bytes(key)))).containsExactlyEntriesOf(rows.tailMap(key, false));
                assertThat(scan(rig, Range.ALL.withPrefix(bytes("k1")).before(bytes("k15"))))
                        .containsExactlyEntriesOf(rows.subMap("k1", "k15"));
            }
        }
    }

    @Test
    void aPrefixOfTheHighestByteHasNoEnd() {
        try (Rig rig = new Rig(folder, TABLE)) {
            rig.send(
                    message("a").keyBytes(new byte[] {-1}),
                    message("b").keyBytes(new byte[] {-1, -1, 7}),
                    message("c").keyBytes(new byte[] {-2, -1}),
                    message("d").keyBytes(new byte[0]));
            rig.tables.save();
            assertThat(scan(rig, Range.ALL.withPrefix(new byte[] {-1})).values())
                    .containsExactly("a", "b");
            assertThat(scan(rig, Range.ALL.withPrefix(new byte[] {-2, -1})).values())
                    .containsExactly("c");
            assertThat(value(rig, "")).isEqualTo("d");
        }
    }

    @Test
    void aMappingTakesTheValueAndAFailureKeepsTheOldOne() {
        String configuration = TABLE + "sluice.table.t.value=/a/b\nsluice.table.t.key-prefix=k\n"
                + "sluice.table.p.topic=t\nsluice.table.p.value=property:unit\n"
                + "sluice.table.m.topic=t\nsluice.table.m.value=metadata:eventTime";
        try (Rig rig = new Rig(folder, configuration)) {
            rig.send(
                    message("{\"x\":[1],\"a\":{\"b\":\"t\\u00e9xt\"}}")
                            .key("k1")
                            .property("unit", "C")
                            .eventTime(7),
                    message("{\"a\":{\"b\":{\"c\": [1.50, 2]},\"z\":1}}").key("k2"),
                    message("{\"a\":{\"b\":1.50}}").key("k3"),
                    message("{\"a\":{\"b\":1}}").key("k4").property("unit", "F"),
                    message("{\"a\":{\"b\":\"\"}}").key("k5"),
                    message("{\"a\":{\"b\":1}}").key("other"));
            rig.send(
                    message("not JSON").key("k2"),
                    message("{\"a\":{}}").key("k3"),
                    message("{\"a\":{\"b\":2}").key("k3"),
                    message("{\"a\":{\"b\":null}}").key("k4"));
            rig.reopen(configuration);
            assertThat(scan(rig, Range.ALL))
                    .isEqualTo(Map.of("k1", "t\u00e9xt", "k2", "{\"c\": [1.50, 2]}", "k3", "1.50", "k5", ""));
            assertThat(table(rig).describe().number("mappingFailures")).isEqualTo(3);
            assertThat(rig.tables.get("p").get(bytes("k1")).getText()).isEqualTo("C");
            assertThat(rig.tables.get("p").get(bytes("k4"))).isNull();
            assertThat(rig.tables.get("m").get(bytes("k1")).getText()).isEqualTo("7");
        }
    }

    @Test
    void aTableIsBuiltFromWhatIsLeftAndKeepsItsRowsUntilItIsDropped() {
        try (Rig rig = new Rig(folder, Rig.A_AND_B)) {
            rig.send(message("1").key("trimmed"));
            deliverAndTrim(rig);
            rig.send(message("{\"n\":2}").key("held"));
            assertThatThrownBy(() -> rig.tables.declare("view", Map.of("topic", "t"), false))
                    .hasMessageContaining("1 messages of topic t have been trimmed");
            rig.reopen(TABLE);
            assertThat(scan(rig, Range.ALL)).containsOnlyKeys("held");
            assertThat(table(rig).describe().number("lacks")).isEqualTo(1);
            assertThatThrownBy(() -> rig.tables.drop("t")).hasMessageContaining("still configured");

            rig.reopen(TABLE + "sluice.table.t.value=/n");
            assertThat(value(rig, "held")).isEqualTo("2");
            rig.reopen(Rig.A_AND_B);
            rig.send(message("3").key("missed"));
            deliverAndTrim(rig);
            assertThat(rig.tables.describe().object("t").text("state")).isEqualTo("removed");
            rig.reopen(TABLE);
            assertThat(scan(rig, Range.ALL)).isEqualTo(Map.of("held", "{\"n\":2}"));
            assertThat(table(rig).describe().number("lacks")).isEqualTo(2);

            rig.reopen(Rig.A_AND_B);
            assertThat(rig.tables.drop("t")).isTrue();
            rig.store.rows().clearDiscarded(rig.store);
            assertThat(rig.store.rows().get(1, bytes("held"))).isNull();
            rig.reopen(TABLE);
            assertThat(scan(rig, Range.ALL)).isEmpty();
        }
    }

    @Test
    void aTableThatIsOutOfUseDuringARepairComesBackMarked() {
        try (Rig rig = new Rig(folder, TABLE)) {
            rig.send(message("1").key("k"));
            rig.reopen(Rig.A_AND_B);
            rig.tables.recover();
            rig.reopen(TABLE);
            assertThat(table(rig).describe().text("error")).contains("the store was damaged");
        }
    }

    @Test
    void aDeclaredTableKeepsItsTextAndNeverStopsTheStart() {
        try (Rig rig = new Rig(folder, "sluice.cluster.c.type=pulsar\nsluice.cluster.c.servers=pulsar://c:1")) {
            Table table = rig.tables.declare(
                    "m", Map.of("cluster", "c", "topic", "tenant/space/t", "key-prefix", "a${b:c}"), false);
            assertThat(table.settings().given()).containsEntry("key-prefix", "a${b:c}");

            rig.reopen("sluice.cluster.c.servers=c:1");
            assertThat(rig.tables.describe().object("m").text("state")).isEqualTo("removed");
            assertThat(rig.tables.drop("m")).isTrue();
        }
    }

    @Test
    void aLargeTableIsBuiltInTheBackground() {
        try (Rig rig = new Rig(folder, Rig.A_AND_B)) {
            rig.send(
                    "t",
                    IntStream.range(0, 30_000)
                            .mapToObj(i -> message("v").key("k" + i).build())
                            .toList());
            Table table = rig.tables.declare("view", Map.of("topic", "t"), false);
            table.refresh().join();
            int[] rows = {0};
            table.scan(Range.ALL, row -> ++rows[0] > 0);
            assertThat(rows[0]).isEqualTo(30_000);
            rig.reopen(Rig.A_AND_B);
            assertThat(rig.tables.get("view").get(bytes("k29999"))).isNotNull();
        }
    }

    @Test
    void aSlowWatcherIsToldAndDroppedWhileAnotherGoesOn() {
        try (Rig rig = new Rig(folder, TABLE);
                Watch slow = table(rig).watch(Range.ALL, Long.MAX_VALUE);
                Watch quick = table(rig).watch(Range.ALL, Long.MAX_VALUE)) {
            assertThat(drain(quick)).containsExactly("READY");
            for (int i = 0; i < 20; i++) {
                rig.send(message("x".repeat(1 << 20)).key("k"));
                table(rig).refresh().join();
                assertThat(quick.next().kind()).isEqualTo(Kind.PUT);
            }
            assertThat(slow.next().facts().text("reason")).contains("too slow");
        }
    }

    @Test
    void aWatcherThatSitsOnItsSnapshotIsDroppedAndAQuietOneIsNot() {
        try (Rig rig = new Rig(folder, TABLE);
                Watch stalled = table(rig).watch(Range.ALL, Long.MAX_VALUE);
                Watch quiet = table(rig).watch(Range.ALL, Long.MAX_VALUE)) {
            drain(quiet);
            List.of(stalled, quiet, stalled, quiet).forEach(watch -> watch.dropIfStalled(1));
            assertThat(stalled.next().kind()).isEqualTo(Kind.DROPPED);
            assertThat(quiet.next()).isNull();
        }
    }

    private static void deliverAndTrim(Rig rig) {
        rig.deliver("a");
        rig.deliver("b");
        rig.tidy();
        assertThat(rig.stored()).isEmpty();
    }

    private static List<String> drain(Watch watch) {
        List<String> events = new ArrayList<>();
        for (TableEvent event = watch.next(); event != null; event = watch.next()) {
            events.add(event.kind()
                    + (event.row() == null
                            ? ""
                            : " " + event.row().getKey() + "=" + event.row().getText()));
        }
        return events;
    }

    private static Map<String, String> scan(Rig rig, Range range) {
        Map<String, String> rows = new LinkedHashMap<>();
        table(rig).scan(range, row -> rows.put(row.getKey(), row.getText()) == null);
        return rows;
    }

    private static String value(Rig rig, String key) {
        Message row = table(rig).get(bytes(key));
        return row == null ? null : row.getText();
    }

    private static Table table(Rig rig) {
        return rig.tables.get("t");
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
