package dev.sluice.table;

import static dev.sluice.store.StoreFixture.message;
import static dev.sluice.testing.Harness.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.Message;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.runtime.Supervisor;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.state.KeyRange;
import dev.sluice.table.Freshness.State;
import dev.sluice.table.query.Filter;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Local tables at the limits of memory and disk, on the real store. */
class TableLimitsTest {
    private static final String CLUSTER = "sluice.cluster.a.servers=a:1\n";
    private static final String LEAST_MEMORY = CLUSTER + "sluice.max-memory=96M\n";
    private static final String SMALL_STORE = CLUSTER + "sluice.store.max-size=16M\n";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void oneRequestOfManyKeysIsAppliedInBoundedStepsAlsoByAStart(boolean byAStart) {
        int keys = 60_000;
        String configuration = LEAST_MEMORY + tables(3);
        try (StoreFixture fixture = new StoreFixture(folder, configuration)) {
            fixture.send(message("1").key("first"));
            fixture.tables.save();
            if (byAStart) {
                fixture.tables.close();
            }
            fixture.send(
                    "t",
                    IntStream.range(0, keys)
                            .mapToObj(i -> message("v").key("k" + i).build())
                            .toList());
            if (byAStart) {
                fixture.reopen(configuration);
            }
            MemoryPool pool = fixture.store.memory().tables();
            LongAccumulator peak = new LongAccumulator(Math::max, 0);
            try (Watch watch = fixture.tables.get("t2").watch(KeyRange.ALL, Filter.NONE, 0)) {
                watch.onChange(() -> peak.accumulate(pool.usedBytes()));

                assertThat(fixture.tables.get("t2").catchUp().join()).isEqualTo(Freshness.LIVE);
            }

            assertThat(peak.get()).isBetween(1L, pool.capacity());
            Stream.of("t0", "t1", "t2")
                    .forEach(name -> assertThat(count(fixture.table(name))).isEqualTo(keys + 1));
            fixture.tables.save();
            assertThat(pool.usedBytes()).isZero();
        }
    }

    @Test
    void aTableOverABacklogWaitsForRoomAndLoadsAsTheBacklogIsDelivered() {
        try (StoreFixture fixture = new StoreFixture(folder, SMALL_STORE)) {
            int sent = sendNoise(fixture, 0, 160);
            Table table = fixture.tables.declare("t0", Map.of("topic", "t"), false);

            cleanUntil(fixture, () -> assertThat(table.freshness().error()).contains("the store is full"));
            assertThat(table.catchUp().join().state()).isEqualTo(State.LOADING);
            assertThat(fixture.store.quota().roomBytes()).isPositive();
            assertThat(fixture.store.quota().refusalReason()).isNull();

            fixture.deliver("a");
            cleanUntil(fixture, () -> assertThat(table.freshness()).isEqualTo(Freshness.LIVE));
            assertThat(count(table)).isEqualTo(sent);
        }
    }

    @Test
    void tablesThatCannotFitFallBehindAndInTheEndReleaseTheDeliveredMessages() {
        String configuration = SMALL_STORE + tables(4) + "sluice.table.small.topic=small";
        try (StoreFixture fixture = new StoreFixture(folder, configuration)) {
            fixture.tables.save();
            fixture.tables.close();
            sendNoise(fixture, 0, 160);
            fixture.reopen(configuration);
            List<Table> tables =
                    Stream.of("t0", "t1", "t2", "t3").map(fixture.tables::get).toList();

            cleanUntil(
                    fixture,
                    () -> assertThat(tables).allSatisfy(table -> {
                        assertThat(table.catchUp().join().state()).isEqualTo(State.BEHIND);
                        assertThat(table.freshness().error()).contains("the store is full");
                    }));
            fixture.send("small", List.of(message("1").key("k").build()));
            assertThat(count(fixture.table("small"))).isEqualTo(1);

            fixture.deliver("a");
            cleanUntil(fixture, () -> {
                fixture.advanceTime(LogHoldPolicy.SKIP_AFTER_MILLIS);
                assertThat(fixture.store.topic("t").stored()).isZero();
            });

            fixture.reopen(configuration);
            TableStatus.Details status = fixture.table("t0").status().details();
            assertThat(status.freshness().state()).isEqualTo(State.STALE);
            assertThat(status.missedMessages() + count(fixture.table("t0"))).isEqualTo(160);
            fixture.send(message("new").key("k0"));
            assertThat(fixture.table("t0").get("k0".getBytes(UTF_8)).getText()).isEqualTo("new");
        }
    }

    /** A watch's callback runs inside the step, so a throwing one stands for any failure of it. */
    @Test
    void aFailingTableIsReportedHoldsUpNoOtherAndRecovers() {
        try (StoreFixture fixture = new StoreFixture(folder, CLUSTER + tables(2));
                Watch watch = fixture.table("t0").watch(KeyRange.ALL, Filter.NONE, 0)) {
            watch.onChange(() -> {
                if (StackWalker.getInstance()
                        .walk(calls ->
                                calls.anyMatch(call -> call.getMethodName().equals("applyLog")))) {
                    throw new OutOfMemoryError("pretended");
                }
            });

            fixture.send(message("1").key("k"));

            Table failing = fixture.tables.get("t0");
            eventually(
                    () -> assertThat(failing.freshness()).isEqualTo(new Freshness(State.BEHIND, 0, null, "pretended")));
            assertThat(Supervisor.global().problems())
                    .anyMatch(problem -> problem.matches("Table t0 failed.*pretended"));
            assertThat(count(fixture.table("t1"))).isEqualTo(1);

            watch.onChange(() -> {});
            failing.refresh().join();
            assertThat(failing.freshness()).isEqualTo(Freshness.LIVE);
            assertThat(count(failing)).isEqualTo(1);
            eventually(() ->
                    assertThat(Supervisor.global().problems()).noneMatch(problem -> problem.startsWith("Table t0")));
        }
    }

    @Test
    void theWatchersOfAllTablesShareOneLimitAndThoseThatStallGiveWay() {
        try (StoreFixture fixture = new StoreFixture(folder, LEAST_MEMORY + tables(8))) {
            MemoryPool pool = fixture.store.memory().watches();
            sendNoise(fixture, 0, 4);
            List<Watch> stalled = IntStream.range(0, 40)
                    .mapToObj(i -> fixture.table("t" + (1 + i % 7)).watch(KeyRange.ALL, Filter.NONE, i % 2 * 100L))
                    .toList();
            Watch reading = fixture.table("t0").watch(KeyRange.ALL, Filter.NONE, 0);
            assertThat(reading.next()).isInstanceOf(WatchEvent.Ready.class);

            for (int i = 0; i < 60; i++) {
                sendNoise(fixture, i, 1);
                fixture.tables.names().forEach(fixture::table);
                assertThat(pool.usedBytes()).isLessThan(pool.capacity() + 110_000);
                assertThat(((WatchEvent.RowEvent) reading.next())
                                .row()
                                .message()
                                .getKey())
                        .isEqualTo("k" + i);
                reading.pause();
            }

            assertThat(stalled).allMatch(watch -> watch.next() instanceof WatchEvent.Dropped);
            assertThat(pool.usedBytes()).isZero();
        }
    }

    @Test
    void aRowThatIsLargerThanTheWatchersLimitStillReachesThem() {
        try (StoreFixture fixture = new StoreFixture(folder, CLUSTER + tables(1));
                Watch watch = fixture.table("t0").watch(KeyRange.ALL, Filter.NONE, 0)) {
            int bytes = (8 << 20) - 100;
            assertThat(watch.next()).isInstanceOf(WatchEvent.Ready.class);

            fixture.send(message("x".repeat(bytes)).key("large"));
            fixture.send(message("y".repeat(1_000)).key("small"));
            fixture.tables.save();

            assertThat(((WatchEvent.RowEvent) watch.next()).row().message().size())
                    .isEqualTo(bytes);
            assertThat(((WatchEvent.RowEvent) watch.next()).row().message().getKey())
                    .isEqualTo("small");
            assertThat(fixture.store.memory().large().usedBytes()).isZero();
        }
    }

    @Test
    void aTableThatWaitsForTheMemoryOfALargeRowHoldsUpNoOther() {
        try (StoreFixture fixture = new StoreFixture(folder, CLUSTER + tables(1) + "sluice.table.other.topic=other")) {
            MemoryPool large = fixture.store.memory().large();
            MemoryPool.Reservation all = large.charge(large.capacity());
            fixture.send(message("x".repeat(2 << 20)).key("large"));
            eventually(() -> assertThat(large.hasWaiters()).isTrue());
            CompletableFuture<Freshness> read = fixture.tables.get("t0").catchUp();

            fixture.send("other", List.of(message("1").key("k").build()));
            fixture.tables.get("other").refresh().join();
            assertThat(read).isNotDone();

            all.close();
            assertThat(read.join()).isEqualTo(Freshness.LIVE);
            assertThat(count(fixture.table("t0"))).isOne();
        }
    }

    private static String tables(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> "sluice.table.t" + i + ".topic=t\n")
                .collect(Collectors.joining());
    }

    /** Sends rows of 50 kB that do not compress, and returns their number. */
    private static int sendNoise(StoreFixture fixture, int firstKey, int count) {
        for (int i = firstKey; i < firstKey + count; i++) {
            byte[] value = new byte[50_000];
            new Random(i).nextBytes(value);
            fixture.send(Message.builder().value(value).key("k" + i));
        }
        return count;
    }

    /** The entries repeat the long random keys, and so take much more room than the rows. */
    @Test
    void indexesStayWithinTheQuotaAndDeletesFreeTheirRoom() {
        Random random = new Random(1);
        List<String> keys = new ArrayList<>();
        try (StoreFixture fixture =
                new StoreFixture(folder, SMALL_STORE + tables(1) + "sluice.table.t0.indexes=/tags")) {
            while (fixture.table("t0").freshness().isFollowing()
                    && fixture.store.quota().freeBytes() > 1 << 20) {
                List<Message> rows = new ArrayList<>();
                while (rows.size() < 20) {
                    keys.add(new BigInteger(2_000, random).toString(36));
                    rows.add(message("{\"tags\":" + random.ints(100).boxed().toList() + "}")
                            .key(keys.get(keys.size() - 1))
                            .build());
                }
                fixture.send("t", rows);
                fixture.deliver("a");
                cleanUntil(fixture, () -> {});
            }
            assertThat(keys.size())
                    .as("rows that fill the store only with their entries")
                    .isBetween(100, 2_000);

            fixture.send(
                    "t", keys.stream().map(key -> message("").key(key).build()).toList());
            fixture.deliver("a");
            cleanUntil(fixture, () -> assertThat(count(fixture.table("t0"))).isZero());
            fixture.advanceTime(120_000);
            cleanUntil(
                    fixture, () -> assertThat(fixture.store.quota().dataBytes()).isLessThan(4 << 20));
        }
    }

    private static void cleanUntil(StoreFixture fixture, Runnable check) {
        eventually(() -> {
            fixture.saveTablesAndTrim();
            assertThat(fixture.store.quota().dataBytes())
                    .isLessThan(fixture.store.quota().quotaBytes());
            check.run();
        });
    }

    private static int count(Table table) {
        return StoreFixture.rows(table, KeyRange.ALL).size();
    }
}
