package dev.sluice.compare;

import static dev.sluice.compare.measure.Metric.P99;
import static dev.sluice.compare.measure.Metric.RATE;
import static dev.sluice.compare.measure.Metric.WAIT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.compare.load.Batches;
import dev.sluice.compare.load.Connection;
import dev.sluice.compare.load.Http;
import dev.sluice.compare.load.Products;
import dev.sluice.compare.measure.Measurements;
import dev.sluice.compare.measure.ResourceMeter;
import dev.sluice.compare.measure.Trial;
import dev.sluice.compare.servers.Sluice;
import dev.sluice.compare.servers.Sqlite;
import dev.sluice.compare.servers.SwitchableEndpoint;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Filling a table of {@link Products}, finding its rows by an index, and filtering them without one, beside SQLite. */
final class QueryRows {
    private static final String PATH = "/v1/tables/products";
    private static final List<String> TWO_INDEXES = List.of("barcode", "price");
    private static final int ROWS_PER_COMMIT = 1_000;
    private static final int QUIET_SECONDS = 3;

    private final RunContext context;
    private final int rows;

    QueryRows(RunContext context) {
        this.context = context;
        this.rows = context.messages;
    }

    List<ResultLine> fill(boolean indexed) throws Exception {
        List<String> indexes = indexed ? TWO_INDEXES : List.of();
        List<Measurements> all = context.alternate(
                List.of(new Trial("Sluice", () -> fillAgent(indexes)), new Trial("SQLite", () -> fillSqlite(indexes))));
        return List.of(ResultLine.faster(
                "Filling a table, with " + (indexed ? "two indexes" : "no index"),
                all.get(0),
                "SQLite",
                all.get(1),
                2));
    }

    /** The time ends when the table has answered with the last row, which it does only once it has all the others. */
    private Measurements fillAgent(List<String> indexes) throws Exception {
        List<byte[]> requests = IntStream.range(0, requestCount(rows))
                .mapToObj(request -> sendRequest(request, rows))
                .toList();
        try (Sluice sluice = start(indexes);
                Connection connection = new Connection(sluice.port)) {
            Measurements measurements = ResourceMeter.time(sluice, rows, () -> {
                for (byte[] request : requests) {
                    Http.exchange(connection, request);
                }
                String last = indexes.isEmpty() ? "prefix=" + Products.key(rows - 1) : byBarcode(rows - 1);
                assertThat(get(connection, "/keys?" + last)).contains(Products.key(rows - 1));
            });
            assertThat(sluice.agent.get(PATH + "/count").json().number("count")).isEqualTo(rows);
            return measurements;
        }
    }

    private Measurements fillSqlite(List<String> indexes) throws Exception {
        try (Sqlite sqlite = new Sqlite(indexes)) {
            Measurements measurements = ResourceMeter.timeInThisProcess(rows, sqlite.fill(rows, ROWS_PER_COMMIT));
            assertThat(sqlite.select("true")).isEqualTo(rows);
            return measurements;
        }
    }

    List<ResultLine> find() throws Exception {
        Measurements base = findAmong(rows);
        Measurements tenfold = findAmong(10 * rows);
        String work = "Finding a row by an indexed field, p99";
        return List.of(
                ResultLine.within(work, base, P99, "", 1),
                ResultLine.within(
                        work + ", with ten times the rows",
                        tenfold,
                        P99,
                        ResultLine.times(tenfold.ratioTo(base, P99)) + " that of the smaller table",
                        1));
    }

    private Measurements findAmong(int count) throws Exception {
        try (Sluice sluice = startFilled(TWO_INDEXES, count);
                Connection connection = new Connection(sluice.port)) {
            Random random = new Random(1);
            return context.repeat(new Trial("finds among " + count, () -> {
                long[] nanos = new long[context.scaledMessages(100)];
                for (int i = 0; i < nanos.length; i++) {
                    int row = random.nextInt(count);
                    long start = System.nanoTime();
                    String answer = get(connection, "/keys?" + byBarcode(row));
                    nanos[i] = System.nanoTime() - start;
                    assertThat(answer).hasLineCount(1).contains(Products.key(row));
                }
                Arrays.sort(nanos);
                return new Measurements()
                        .with(P99, nanos[nanos.length * 99 / 100] / 1e6)
                        .with(RATE, nanos.length * 1e9 / LongStream.of(nanos).sum());
            }));
        }
    }

    List<ResultLine> filter() throws Exception {
        try (Sluice sluice = startFilled(List.of(), rows);
                Connection connection = new Connection(sluice.port);
                Sqlite sqlite = new Sqlite(List.of())) {
            sqlite.fill(rows, 100 * ROWS_PER_COMMIT).runAndClose();
            String sql = "value ->> '$.category' = 'aisle-7' AND value ->> '$.price' < 2.5";
            long matches = sqlite.select(sql);
            List<Measurements> all = context.alternateAfterWarmUp(List.of(
                    new Trial(
                            "Sluice",
                            () -> time(
                                    matches,
                                    () -> get(connection, "/keys?where=/category=aisle-7&where=/price%3C2.5")
                                            .lines()
                                            .count())),
                    new Trial("SQLite", () -> time(matches, () -> (long) sqlite.select(sql)))));
            return List.of(
                    ResultLine.smaller("A filter with no index", WAIT, all.get(0), "SQLite's `->>`", all.get(1), 2));
        }
    }

    private static Measurements time(long expectedRows, Callable<Long> query) throws Exception {
        long start = System.nanoTime();
        long found = query.call();
        long nanos = System.nanoTime() - start;
        assertThat(found).isEqualTo(expectedRows);
        return new Measurements().with(WAIT, nanos / 1e6);
    }

    private Sluice start(List<String> indexes) throws IOException {
        return new Sluice(
                context.workload(1),
                SwitchableEndpoint.unreachable(),
                0,
                "sluice.table.products.topic=products",
                indexes.isEmpty() ? "" : "sluice.table.products.indexes=/" + String.join(",/", indexes));
    }

    /** Returns once the compactions that the filling has caused are over. */
    private Sluice startFilled(List<String> indexes, int count) throws Exception {
        Sluice sluice = start(indexes);
        try (Connection connection = new Connection(sluice.port)) {
            for (int request = 0; request < requestCount(count); request++) {
                Http.exchange(connection, sendRequest(request, count));
            }
            sluice.stableDiskBytes("data", context.scaledSeconds(QUIET_SECONDS));
            return sluice;
        } catch (Exception e) {
            sluice.close();
            throw e;
        }
    }

    private static int requestCount(int rows) {
        return (rows + ROWS_PER_COMMIT - 1) / ROWS_PER_COMMIT;
    }

    private static byte[] sendRequest(int request, int rows) {
        byte[] body = Batches.join(
                request * ROWS_PER_COMMIT,
                Math.min(rows, (request + 1) * ROWS_PER_COMMIT),
                row -> ("{\"key\":\"" + Products.key(row) + "\",\"value\":" + Products.value(row) + "}\n")
                        .getBytes(UTF_8));
        return Http.request("POST", "/v1/topics/products/messages", body);
    }

    private static String byBarcode(int row) {
        return "where=/barcode=" + Products.barcode(row);
    }

    private static String get(Connection connection, String suffix) throws IOException {
        return new String(Http.exchange(connection, Http.request("GET", PATH + suffix, new byte[0])), UTF_8);
    }
}
