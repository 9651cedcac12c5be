package dev.sluice.table;

import static dev.sluice.store.StoreFixture.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.MessageBuilder;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.StoreFixture;
import dev.sluice.store.state.KeyRange;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Filter;
import dev.sluice.table.query.Query;
import dev.sluice.table.scan.QueryScan;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sorting by values that an index cannot tell apart, beyond the sizes of {@link QueryModelTest}. */
class LongValueOrderTest {
    private static final String TABLE = "sluice.table.t.topic=t\nsluice.table.t.indexes=/url\n";
    private static final String PREFIX = "u".repeat(2_000);

    @TempDir
    Path folder;

    private StoreFixture fixture;
    private byte[] cursor;

    @BeforeEach
    void open() {
        fixture = new StoreFixture(folder, TABLE);
    }

    @AfterEach
    void close() {
        fixture.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void moreValuesThanFitInMemoryAreSortedAlsoWhileOtherQueriesHaveTheMemory(boolean descending) {
        List<String> keys =
                new ArrayList<>(IntStream.range(0, 700).mapToObj(i -> "k" + i).toList());
        Collections.shuffle(keys, new Random(1));
        fixture.send(
                "t",
                IntStream.range(0, keys.size())
                        .mapToObj(i -> row(keys.get(i), PREFIX + (1_000 + i)).build())
                        .toList());
        fixture.send(row("first", "a"), row("last", "z"));
        fixture.table("t").state().save().join();
        keys.add(0, "first");
        keys.add("last");
        if (descending) {
            Collections.reverse(keys);
        }

        assertThat(page(descending, Long.MAX_VALUE)).isEqualTo(keys);
        MemoryPool pool = fixture.store.memory().queries();
        MemoryPool.Reservation all = pool.charge(pool.capacity());
        try (all) {
            cursor = null;
            assertThat(page(descending, 350)).isEqualTo(keys.subList(0, 350));
            assertThat(cursor).hasSizeLessThan(1_100);
            assertThat(page(descending, 1_000)).isEqualTo(keys.subList(350, keys.size()));
        }
        assertThat(pool.usedBytes()).isZero();
    }

    @Test
    void theCursorOfADeletedRowWorksUnlessItsPlaceCannotBeKnown() {
        String shorter = "s".repeat(900);
        fixture.send(
                row("b", shorter + 1), row("a", shorter + 2),
                row("c", "t".repeat(2_000)), row("d", "t".repeat(2_000)),
                row("f", PREFIX + 1), row("e", PREFIX + 2));
        for (String key : List.of("b", "a", "c", "d", "f")) {
            assertThat(page(false, 1)).containsExactly(key);
            fixture.send(message("").key(key));
        }
        assertThatThrownBy(() -> page(false, 1))
                .isInstanceOf(InvalidMessageException.class)
                .hasMessageContaining("has changed since");
    }

    private static MessageBuilder row(String key, String url) {
        return message("{\"url\":\"" + url + "\"}").key(key);
    }

    private List<String> page(boolean descending, long limit) {
        Query query = new Query(KeyRange.ALL, Filter.NONE, FieldPath.parse("order", "/url"), descending, cursor);
        List<String> keys = new ArrayList<>();
        try (QueryScan scan = fixture.table("t").query(query, limit)) {
            QueryScan.Visitor add = (row, after) -> {
                cursor = after;
                keys.add(row.message().getKey());
                return keys.size() < limit && keys.size() % 100 != 0;
            };
            while (scan.step(add) && keys.size() < limit) {}
        }
        return keys;
    }
}
