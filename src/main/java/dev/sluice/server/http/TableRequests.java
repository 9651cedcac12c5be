package dev.sluice.server.http;

import dev.sluice.config.ConfigException;
import dev.sluice.config.TableSettings;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.Times;
import dev.sluice.message.internal.text.Text;
import dev.sluice.monitor.TableJson;
import dev.sluice.store.state.KeyRange;
import dev.sluice.table.Freshness;
import dev.sluice.table.Table;
import dev.sluice.table.Tables;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import java.time.Instant;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Handles the requests that read, refresh, declare and drop tables. */
final class TableRequests {
    private static final int MAX_LOOKUP_KEYS = 100_000;
    private static final int COUNT_STEP_ROWS = 50_000;
    private static final CharSequence STATE_HEADER = HttpHeaders.createOptimized("sluice-table-state");

    private final Tables tables;
    private final BodyReader bodyReader = new BodyReader();

    TableRequests(Tables tables) {
        this.tables = tables;
    }

    List<Route> routes() {
        return List.of(
                Route.api(HttpMethod.GET, "tables/{}/keys/(.*)", this::get),
                Route.api(HttpMethod.POST, "tables/{}/lookup", this::lookUp),
                Route.api(HttpMethod.GET, "tables/{}/keys", this::scan),
                Route.api(HttpMethod.GET, "tables/{}/count", this::count),
                Route.api(HttpMethod.POST, "tables/{}/refresh", this::refresh),
                Route.api(HttpMethod.GET, "tables", this::list),
                Route.api(HttpMethod.GET, "tables/{}", this::describe),
                Route.api(HttpMethod.PUT, "tables/{}", this::declare),
                Route.api(HttpMethod.DELETE, "tables/{}", this::drop).requiring(Route.Permission.ADMIN));
    }

    private void get(Exchange exchange) {
        boolean metadata = exchange.query().flag("metadata");
        exchange.query().rejectUnknown();
        Table table = table(exchange);
        Freshness freshness = putFreshnessHeaders(exchange, table);
        StoredMessage row = table.get(exchange.pathBytes(1));
        if (row == null) {
            boolean loading = freshness.state() == Freshness.State.LOADING;
            ProblemException problem = new ProblemException(
                    loading ? 503 : 404,
                    "table " + exchange.pathText(0) + (loading ? " is still loading, and so far" : "") + " has no key "
                            + Text.quote(exchange.pathText(1)));
            TableJson.addFreshness(problem.body, freshness);
            throw problem;
        }
        if (metadata) {
            exchange.reply(RowWriter.toJson(table, row, new Json()));
        } else {
            exchange.reply("application/octet-stream", Objects.requireNonNull(row.getData()));
        }
    }

    private void lookUp(Exchange exchange) {
        boolean base64 = exchange.query().flag("base64");
        exchange.query().rejectUnknown();
        Table table = table(exchange);
        boolean json = exchange.headerStartsWith(HttpHeaders.CONTENT_TYPE, Exchange.JSON);
        bodyReader
                .read(
                        exchange,
                        (body, length) -> CompletableFuture.completedStage(
                                LookupKeyParser.parse(body, length, json, base64, MAX_LOOKUP_KEYS)))
                .whenComplete((keys, error) -> exchange.context()
                        .runOnContext(unused -> exchange.runOrFail(() -> {
                            if (error != null) {
                                throw ProblemException.of(error);
                            }
                            putFreshnessHeaders(exchange, table);
                            Iterator<byte[]> remaining = keys.iterator();
                            new RowWriter(exchange, table).stream(rows -> {
                                while (rows.hasRoom() && remaining.hasNext()) {
                                    StoredMessage row = table.get(remaining.next());
                                    if (row != null) {
                                        rows.add(row);
                                    }
                                }
                                return remaining.hasNext();
                            });
                        })));
    }

    private void scan(Exchange exchange) {
        Table table = table(exchange);
        KeyRange[] remaining = {range(exchange.query())};
        long[] limit = {exchange.query().limit()};
        boolean watch = exchange.query().flag("watch");
        exchange.query().rejectUnknown();
        putFreshnessHeaders(exchange, table);
        RowWriter writer = new RowWriter(exchange, table);
        if (watch) {
            exchange.stream(writer.mediaType(), new WatchStream(table.watch(remaining[0], limit[0]), writer));
            return;
        }
        writer.stream(rows -> {
            KeyRange rest = limit[0] == 0
                    ? null
                    : table.scan(remaining[0], row -> {
                        rows.add(row);
                        return --limit[0] > 0 && rows.hasRoom();
                    });
            remaining[0] = rest == null ? KeyRange.ALL : rest;
            return rest != null && limit[0] > 0;
        });
    }

    private void count(Exchange exchange) {
        Table table = table(exchange);
        KeyRange range = range(exchange.query());
        exchange.query().rejectUnknown();
        Freshness freshness = putFreshnessHeaders(exchange, table);
        exchange.replyWhen(
                count(exchange, table, range, new long[1]),
                count -> TableJson.addFreshness(new Json().put("count", count), freshness));
    }

    /** Counts in bounded steps, so that a large table does not occupy a worker thread for long. */
    private static CompletionStage<Long> count(Exchange exchange, Table table, KeyRange range, long[] rows) {
        return blocking(exchange, () -> Optional.ofNullable(table.scan(range, row -> ++rows[0] % COUNT_STEP_ROWS != 0)))
                .thenCompose(
                        rest -> rest.isEmpty() || exchange.request().response().closed()
                                ? CompletableFuture.completedStage(rows[0])
                                : count(exchange, table, rest.get(), rows));
    }

    private void refresh(Exchange exchange) {
        Table table = table(exchange);
        long timeout =
                Times.parseDuration("timeout", exchange.query().text("timeout").orElse("30s"));
        exchange.query().rejectUnknown();
        CompletableFuture<?> done = table.refresh();
        long timer = exchange.context().owner().setTimer(Math.max(1, timeout), unused -> {
            Freshness freshness = table.freshness();
            ProblemException timedOut = new ProblemException(
                    408,
                    "table " + exchange.pathText(0) + " has not caught up in time"
                            + (freshness.error() == null ? "" : ": " + freshness.error()));
            TableJson.addFreshness(timedOut.body, freshness);
            done.completeExceptionally(timedOut);
        });
        HttpConnection connection = exchange.request().connection();
        ConnectionLimits.setStreaming(connection, true);
        exchange.replyWhen(
                done.whenComplete((result, error) -> exchange.context().runOnContext(unused -> {
                    exchange.context().owner().cancelTimer(timer);
                    ConnectionLimits.setStreaming(connection, false);
                })),
                unused -> TableJson.addFreshness(TableJson.of(table.version()), table.freshness()));
    }

    private void list(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.reply(TableJson.of(tables.statuses()));
    }

    private void describe(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.reply(TableJson.of(table(exchange).status()));
    }

    private void declare(Exchange exchange) {
        String name = Names.check("table", exchange.pathText(0));
        Map<String, String> keys = new HashMap<>();
        TableSettings.keys().forEach(key -> exchange.query().text(key).ifPresent(value -> keys.put(key, value)));
        boolean partial = exchange.query().flag("partial");
        exchange.query().rejectUnknown();
        exchange.replyWhen(
                blocking(exchange, () -> {
                    try {
                        return tables.declare(name, keys, partial);
                    } catch (ConfigException e) {
                        throw new ProblemException(400, e.getMessage());
                    }
                }),
                table -> TableJson.of(table.status()));
    }

    private void drop(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.replyWhen(blocking(exchange, () -> tables.drop(exchange.pathText(0))), known -> {
            if (!known) {
                throw unknownTable(exchange);
            }
            return new Json().put("dropped", true);
        });
    }

    private static <T> CompletionStage<T> blocking(Exchange exchange, Callable<T> work) {
        return exchange.context().executeBlocking(work, false).toCompletionStage();
    }

    private static KeyRange range(QueryParameters query) {
        KeyRange range = query.bytes("prefix").map(KeyRange.ALL::withPrefix).orElse(KeyRange.ALL);
        range = query.bytes("from").map(range::from).orElse(range);
        range = query.bytes("after").map(range::after).orElse(range);
        return query.bytes("before").map(range::before).orElse(range);
    }

    /** Must be called before the rows are read, so that the headers never claim more freshness than the rows have. */
    private static Freshness putFreshnessHeaders(Exchange exchange, Table table) {
        Freshness freshness = table.freshness();
        exchange.request().response().putHeader(STATE_HEADER, freshness.state().toString());
        if (freshness.state() == Freshness.State.OFFLINE) {
            exchange.request()
                    .response()
                    .putHeader(
                            "sluice-table-since",
                            Instant.ofEpochMilli(freshness.since()).toString());
        }
        return freshness;
    }

    private Table table(Exchange exchange) {
        Table table = tables.get(exchange.pathText(0));
        if (table == null) {
            throw unknownTable(exchange);
        }
        return table;
    }

    private ProblemException unknownTable(Exchange exchange) {
        return new ProblemException(
                404,
                "no table is named " + Text.quote(exchange.pathText(0)) + "; "
                        + (tables.names().isEmpty()
                                ? "declare one with sluice.table.NAME.topic=TOPIC"
                                : "the known ones are " + String.join(", ", tables.names())));
    }
}
