package dev.sluice.table;

import static dev.sluice.store.StoreFixture.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.store.StoreFixture;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.index.Index;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Filter;
import dev.sluice.table.query.Query;
import dev.sluice.table.scan.QueryScan;
import dev.sluice.testing.Harness;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Indexes and expiry where they meet limits, damage and old stores. {@link QueryModelTest} has the ordinary cases. */
class IndexesTest {
    private static final String TABLE = "sluice.table.t.topic=t\n";
    private static final String INDEXED = TABLE + "sluice.table.t.indexes=/n,/tags\n";

    @TempDir
    Path folder;

    @Test
    void aBuildOfManyStepsGoesOnThroughWritesAndCrashesAndItsRemovalLeavesNothing() {
        int rows = 40_000;
        try (StoreFixture fixture = new StoreFixture(folder, TABLE)) {
            send(fixture, rows, i -> "{\"n\":" + i + "}");
            fixture.reopen(INDEXED);
            for (int crash = 0; crash < 3; crash++) {
                int first = crash;
                fixture.send(
                        "t",
                        IntStream.range(0, 100)
                                .mapToObj(i -> message("{\"n\":-1}")
                                        .key("k" + (400 * i + first))
                                        .build())
                                .toList());
                fixture.table("t").state().save().join();
                fixture.crash(INDEXED);
            }
            fixture.tables.maintenance().runNow();
            assertThat(entries(fixture, "/n")).isEqualTo(rows);
            assertThat(find(fixture, "/n", "/n=-1")).hasSize(300);
            assertThat(find(fixture, "/n", "/n>=20000", "/n<30000"))
                    .hasSize(10_000 - 75)
                    .isSorted();
            assertThat(find(fixture, null, "/n>=0")).hasSize(rows - 300);
            assertThat(find(fixture, "/tags", "/tags=x", "/n=-1")).isEmpty();

            fixture.reopen(TABLE);
            fixture.tables.maintenance().runNow();
            assertThat(fixture.store.rows().indexes().storedIndexes(1)).isEmpty();
        }
    }

    @Test
    void rowsWithManyEntriesAreSavedInCommitsOfBoundedSize() {
        String tags = IntStream.range(0, 1_000).boxed().toList().toString();
        try (StoreFixture fixture = new StoreFixture(folder, INDEXED)) {
            send(fixture, 100, i -> "{\"tags\":" + tags + "}");
            fixture.tables.save();
            assertThat(entries(fixture, "/tags")).isEqualTo(100_000);
            assertThat(find(fixture, "/tags", "/tags=999")).hasSize(100);

            send(fixture, 100, i -> "");
            long syncs = fixture.store.syncCount();
            fixture.tables.save();
            assertThat(fixture.store.syncCount() - syncs).isGreaterThan(2);
            assertThat(entries(fixture, "/tags")).isZero();
        }
    }

    @Test
    void aKeyThatIsTooLongForAnIndexIsStillFound() {
        try (StoreFixture fixture = new StoreFixture(folder, INDEXED)) {
            fixture.send(message("{\"n\":1}").key("k".repeat(70_000)));
            fixture.reopen(INDEXED);
            assertThat(fixture.table("t").status().details().indexes()).containsEntry("/n", "unusable");
            assertThat(find(fixture, null, "/n=1")).hasSize(1);
        }
    }

    @Test
    void aRepairRebuildsTheIndexes() throws IOException {
        try (StoreFixture fixture = new StoreFixture(folder, INDEXED)) {
            send(fixture, 10, i -> "{\"n\":" + i + "}");
            fixture.tables.save();
            // This stands for entries that the damage has destroyed.
            fixture.store.rows().indexes().delete(1, index(fixture, "/n").id());
            assertThat(find(fixture, "/n", "/n=3")).isEmpty();
            fixture.close();
            Files.delete(folder.resolve("db/CURRENT"));
            fixture.open(INDEXED);
            fixture.tables.maintenance().runNow();
            assertThat(find(fixture, "/n", "/n=3")).containsExactly("k3");
        }
    }

    @Test
    void expiryRemovesManyRowsAndRememberedDeletesAndIgnoresTimePoweredOff() {
        String configuration = TABLE + "sluice.table.t.row-ttl=1h\nsluice.table.t.compaction=event-time";
        try (StoreFixture fixture = new StoreFixture(folder, configuration)) {
            send(fixture, 6_000, i -> i == 0 ? "" : "1");
            fixture.advanceTime(1_800_000);
            fixture.send(message("2").key("k1"));
            fixture.close();
            fixture.stepWallClock(Duration.ofDays(30).toMillis());
            fixture.open(configuration);
            fixture.advanceTime(1_800_000);
            fixture.tables.maintenance().runNow();
            assertThat(StoreFixture.rows(fixture.table("t"), KeyRange.ALL)).hasSize(5_999);

            fixture.advanceTime(1);
            fixture.tables.maintenance().runNow();
            fixture.crash(configuration);
            assertThat(StoreFixture.rows(fixture.table("t"), KeyRange.ALL)).containsOnlyKeys("k1");
            assertThat(fixture.store.rows().get(1, "k0".getBytes(UTF_8))).isNull();
            assertThat(entries(fixture, null)).isOne();
        }
    }

    @Test
    void aRowOfFormatOneIsIndexedAndCountsAsWrittenWhenItsTableGotATtl() throws IOException {
        Path old = folder.resolve("old");
        Harness.copy(Path.of("src/test/resources/format-1"), old);
        String latest = StoreFixture.A_AND_B + "sluice.table.latest.topic=t\n";
        String configuration = latest + "sluice.table.latest.indexes=/n\nsluice.table.latest.row-ttl=1h";
        try (StoreFixture fixture = new StoreFixture(old, latest)) {
            assertThat(fixture.table("latest")
                            .state()
                            .rows()
                            .get(new RowKey(new byte[] {'k'}))
                            .writtenAt())
                    .isEqualTo(Row.UNKNOWN_TIME);
            fixture.advanceTime(Duration.ofDays(1).toMillis());
            for (int halfHours = 0; halfHours <= 3; halfHours++) {
                fixture.reopen(configuration);
                fixture.tables.maintenance().runNow();
                List<String> sorted = new ArrayList<>();
                Query byN = new Query(KeyRange.ALL, Filter.NONE, FieldPath.parse("", "/n"), false, null);
                try (QueryScan scan = fixture.table("latest").query(byN, 10)) {
                    scan.step((row, position) -> sorted.add(row.message().getText()));
                }
                assertThat(sorted.contains("keyed")).isEqualTo(halfHours < 3);
                fixture.advanceTime(1_800_000);
            }
        }
    }

    @Test
    void aQueryWhoseIndexIsRemovedFailsInsteadOfEndingEarly() {
        try (StoreFixture fixture = new StoreFixture(folder, StoreFixture.A_AND_B)) {
            Table table = fixture.tables.declare("t", Map.of("topic", "t", "indexes", "/n"), false);
            send(fixture, 10, i -> "{\"n\":1}");
            fixture.tables.save();
            try (QueryScan scan = table.query(new Query(KeyRange.ALL, Filter.parse(List.of("/n=1"))), Long.MAX_VALUE)) {
                fixture.tables.declare("t", Map.of("topic", "t"), false);
                fixture.tables.maintenance().runNow();
                assertThatThrownBy(() -> scan.step((row, position) -> true)).hasMessageContaining("changed or dropped");
            }
        }
    }

    private static void send(StoreFixture fixture, int rows, IntFunction<String> value) {
        fixture.send(
                "t",
                IntStream.range(0, rows)
                        .mapToObj(i -> message(value.apply(i)).key("k" + i).build())
                        .toList());
    }

    private static List<String> find(StoreFixture fixture, String expectedIndex, String... conditions) {
        List<String> keys = new ArrayList<>();
        try (QueryScan scan =
                fixture.table("t").query(new Query(KeyRange.ALL, Filter.parse(List.of(conditions))), Long.MAX_VALUE)) {
            assertThat(Objects.toString(scan.index(), null)).isEqualTo(expectedIndex);
            while (scan.step((row, position) -> keys.add(row.message().getKey()))) {}
        }
        return keys;
    }

    private static Index index(StoreFixture fixture, String field) {
        return fixture.table("t")
                .state()
                .rows()
                .served()
                .indexes()
                .find(field == null ? null : FieldPath.parse("", field));
    }

    private static int entries(StoreFixture fixture, String field) {
        int[] count = {0};
        fixture.store
                .rows()
                .indexes()
                .scan(1, index(fixture, field).id(), new byte[0], new byte[] {-1}, false, entry -> ++count[0] > 0);
        return count[0];
    }
}
