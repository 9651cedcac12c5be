package dev.sluice.table;

import static dev.sluice.store.StoreFixture.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.message.MessageBuilder;
import dev.sluice.message.internal.RawMessageBuilder;
import dev.sluice.message.internal.TableEvent;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.table.index.Index;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Query;
import dev.sluice.table.rows.Generation;
import dev.sluice.table.scan.QueryScan;
import dev.sluice.testing.Harness;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random queries and watches agree with {@link QueryModel} through overwrites, deletes, expiry, changes of the indexes,
 * rebuilds and crashes. The test plays a mirror's upstream itself.
 */
class QueryModelTest {
    private static final long TTL_MILLIS = 100_000;

    @TempDir
    Path folder;

    private record Write(String key, QueryModel.Value value) {}

    private record Written(QueryModel.Value value, long at) {}

    private record Watcher(Watch watch, List<QueryModel.Where> conditions, Map<String, String> seen) {}

    private final List<Write> upstream = new ArrayList<>();
    private final List<Watcher> watchers = new ArrayList<>();
    private final Set<String> plans = new HashSet<>();
    private TreeMap<String, Written> served = new TreeMap<>();
    private TreeMap<String, Written> filling = served;
    private List<String> indexes = List.of("/a", "/b");
    private Random random;
    private QueryModel model;
    private StoreFixture fixture;
    private boolean isMirror;
    private long now;
    private int generation = 100;

    static LongStream seeds() {
        return LongStream.rangeClosed(1, Harness.rounds(2, 100));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void queriesAndWatchesAgreeWithTheModel(long seed) {
        random = new Random(seed);
        model = new QueryModel(random);
        isMirror = seed % 2 == 0;
        try (StoreFixture opened = new StoreFixture(folder, configuration())) {
            fixture = opened;
            for (int step = 0; step < 300; step++) {
                change(step >= 150);
                for (int query = 0; query < 6; query++) {
                    checkQuery();
                }
                watchers.forEach(this::checkWatcher);
            }
            fixture.tables.maintenance().runNow();
            Generation rows = state().rows().served();
            assertThat(rows.indexes().all())
                    .extracting(Index::id)
                    .containsAll(fixture.store.rows().indexes().storedIndexes(rows.number()));
        }
        assertThat(plans).containsExactlyInAnyOrder("TableScan", "IndexScan", "SortedListScan", "OrderedScan");
    }

    private String configuration() {
        return StoreFixture.A_AND_B + "sluice.table.t.topic=t\nsluice.table.t.row-ttl=100s\n"
                + (isMirror ? "sluice.table.t.cluster=a\n" : "")
                + (indexes.isEmpty() ? "" : "sluice.table.t.indexes=" + String.join(",", indexes));
    }

    private void change(boolean arrays) {
        switch (random.nextInt(40)) {
            case 0, 1, 2, 3, 4, 5 -> state().save().join();
            case 6 -> {
                var unused = state().save();
                restart(true);
            }
            case 7 -> restart(random.nextBoolean());
            case 8, 9 -> {
                List<QueryModel.Where> conditions = model.conditions();
                Watch watch = fixture.table("t").watch(KeyRange.ALL, QueryModel.filter(conditions), Long.MAX_VALUE);
                watchers.add(new Watcher(watch, conditions, new TreeMap<>()));
            }
            case 10, 11, 12 -> {
                int millis = random.nextInt(40_000);
                now += millis;
                fixture.advanceTime(millis);
                fixture.stepWallClock(random.nextLong(-1_000_000_000, 1_000_000_000));
                expire();
            }
            case 13, 14 -> rebuild();
            default ->
                write(Stream.generate(() -> new Write(
                                "k" + random.nextInt(120), random.nextInt(7) == 0 ? null : model.value(arrays)))
                        .limit(1 + random.nextInt(12))
                        .toList());
        }
    }

    private void restart(boolean crash) {
        if (random.nextBoolean()) {
            indexes = QueryModel.FIELDS.stream()
                    .filter(field -> random.nextInt(3) > 0)
                    .toList();
        }
        watchers.clear();
        if (crash) {
            fixture.crash(configuration());
        } else {
            fixture.reopen(configuration());
        }
        if (isMirror) {
            resumeFromCheckpoint();
        }
    }

    private void resumeFromCheckpoint() {
        byte[] checkpoint = mirror().mirrorProgress().checkpoint();
        List<Write> unread = upstream.subList(
                checkpoint.length == 0 ? 0 : ByteBuffer.wrap(checkpoint).getInt(), upstream.size());
        List<Write> again = List.copyOf(unread);
        unread.clear();
        if (!again.isEmpty()) {
            write(again);
        }
    }

    private void write(List<Write> writes) {
        writes.forEach(write ->
                filling.compute(write.key, (key, old) -> write.value == null ? null : new Written(write.value, now)));
        if (!isMirror) {
            fixture.send(writes.stream()
                    .map(write -> message(write.value == null ? "" : write.value.text())
                            .key(write.key))
                    .toArray(MessageBuilder[]::new));
            return;
        }
        upstream.addAll(writes);
        long elapsed = fixture.store.clock().now().elapsed();
        List<Row> rows = writes.stream()
                .map(write -> Row.of(
                        new RawMessageBuilder(message(write.value == null ? "" : write.value.text())
                                        .key(write.key)
                                        .build())
                                .buildStored(0, 0, 0),
                        write.value == null,
                        elapsed))
                .toList();
        mirror().applyUpstream(rows, checkpoint(), 0);
    }

    private byte[] checkpoint() {
        return ByteBuffer.allocate(Integer.BYTES).putInt(upstream.size()).array();
    }

    /** Begins a rebuild, which leaves the served rows as they are, or finishes it. */
    private void rebuild() {
        if (isMirror && mirror().isRebuilding()) {
            mirror().reachEnd(checkpoint());
            served = filling;
        } else if (isMirror) {
            mirror().beginRebuild(generation++, new byte[0], true);
            filling = new TreeMap<>();
            upstream.clear();
        }
        state().save().join();
        expire();
    }

    private void expire() {
        fixture.table("t");
        fixture.tables.maintenance().runNow();
        served.values().removeIf(row -> now - row.at > TTL_MILLIS);
    }

    private void checkQuery() {
        List<QueryModel.Where> conditions = model.conditions();
        String order = indexes.isEmpty() || random.nextBoolean() ? null : model.oneOf(indexes);
        boolean descending = order != null && random.nextBoolean();
        String prefix = model.oneOf(List.of("", "", "k1", "k10"));
        if (order != null && state().status().details().indexes().containsValue("building")) {
            fixture.tables.maintenance().runNow();
        }
        List<String> expected = matching(conditions)
                .filter(row -> row.getKey().startsWith(prefix))
                .sorted(order == null ? Map.Entry.comparingByKey() : QueryModel.order(order, descending))
                .map(row -> row.getKey() + "=" + row.getValue().text())
                .toList();
        int pageRows = model.oneOf(List.of(3, 17, 1_000));
        List<String> found = new ArrayList<>();
        byte[][] after = {null};
        for (int pageEnd = pageRows; found.size() == pageEnd - pageRows; pageEnd += pageRows) {
            int end = pageEnd;
            Query query = new Query(
                    KeyRange.ALL.withPrefix(prefix.getBytes(UTF_8)),
                    QueryModel.filter(conditions),
                    order == null ? null : FieldPath.parse("order", order),
                    descending,
                    after[0]);
            try (QueryScan scan = fixture.table("t").query(query, pageRows)) {
                plans.add(scan.getClass().getSimpleName());
                QueryScan.Visitor add = (row, position) -> {
                    after[0] = position;
                    found.add(row.message().getKey() + "=" + row.message().getText());
                    return found.size() < end && random.nextInt(20) > 0;
                };
                while (scan.step(add) && found.size() < end) {}
            }
        }
        assertThat(found)
                .as("%s by %s, descending %s, with indexes %s", conditions, order, descending, indexes)
                .isEqualTo(expected);
        assertThat(fixture.store.memory().queries().usedBytes()).isZero();
    }

    private void checkWatcher(Watcher watcher) {
        for (WatchEvent event = watcher.watch.next(); event != null; event = watcher.watch.next()) {
            assertThat(event).isNotInstanceOf(WatchEvent.Dropped.class);
            if (event instanceof WatchEvent.RowEvent change && change.kind() == TableEvent.Kind.DELETE) {
                String old = watcher.seen.remove(change.row().message().getKey());
                assertThat(old != null || watcher.conditions.isEmpty())
                        .as("only a row that has matched leaves")
                        .isTrue();
            } else if (event instanceof WatchEvent.RowEvent change) {
                watcher.seen.put(
                        change.row().message().getKey(), change.row().message().getText());
            }
        }
        watcher.watch.pause();
        assertThat(watcher.seen)
                .as("a watch of %s", watcher.conditions)
                .isEqualTo(matching(watcher.conditions)
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, row -> row.getValue().text())));
    }

    private Stream<Map.Entry<String, QueryModel.Value>> matching(List<QueryModel.Where> conditions) {
        return served.entrySet().stream()
                .map(row -> Map.entry(row.getKey(), row.getValue().value))
                .filter(row -> QueryModel.matches(row.getValue(), conditions));
    }

    private MirrorState mirror() {
        return (MirrorState) state();
    }

    private TableState state() {
        return fixture.table("t").state();
    }
}
