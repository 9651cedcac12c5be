package dev.sluice.http;

import dev.sluice.config.ConfigException;
import dev.sluice.config.TableSettings;
import dev.sluice.message.Json;
import dev.sluice.message.Names;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.Text;
import dev.sluice.message.Times;
import dev.sluice.table.Freshness;
import dev.sluice.table.Range;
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

/** Reading, refreshing, declaring and dropping tables. */
final class TableRequests {
    private static final int MAX_LOOKUP_KEYS = 100_000;
    private static final int COUNT_STEP_ROWS = 50_000;
    private static final CharSequence STATE = HttpHeaders.createOptimized("sluice-table-state");

    private final Tables tables;
    private final Bodies bodies = new Bodies();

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
                Route.api(HttpMethod.DELETE, "tables/{}", this::drop).with(Route.Leave.ADMIN));
    }

    private void get(Exchange exchange) {
        boolean metadata = exchange.query().flag("metadata");
        exchange.query().refuseOthers();
        Table table = table(exchange);
        Freshness freshness = tellFreshness(exchange, table);
        StoredMessage row = table.get(exchange.pathBytes(1));
        if (row == null) {
            boolean loading = freshness.state() == Freshness.State.LOADING;
            Problem problem = new Problem(
                    loading ? 503 : 404,
                    "table " + exchange.pathText(0) + (loading ? " is still loading, and so far" : "") + " has no key "
                            + Text.quote(exchange.pathText(1)));
            freshness.addTo(problem.body);
            throw problem;
        }
        if (metadata) {
            exchange.reply(RowFormat.describe(table, row, new Json()));
        } else {
            exchange.reply("application/octet-stream", Objects.requireNonNull(row.getData()));
        }
    }

    private void lookUp(Exchange exchange) {
        boolean base64 = exchange.query().flag("base64");
        exchange.query().refuseOthers();
        Table table = table(exchange);
        boolean json = exchange.names(HttpHeaders.CONTENT_TYPE, Exchange.JSON);
        bodies.read(
                        exchange,
                        (body, length) -> CompletableFuture.completedStage(
                                KeyList.read(body, length, json, base64, MAX_LOOKUP_KEYS)))
                .whenComplete((keys, error) -> exchange.context()
                        .runOnContext(unused -> exchange.guard(() -> {
                            if (error != null) {
                                throw Problem.of(error);
                            }
                            tellFreshness(exchange, table);
                            Iterator<byte[]> left = keys.iterator();
                            new RowFormat(exchange, table).stream(rows -> {
                                while (rows.hasRoom() && left.hasNext()) {
                                    StoredMessage row = table.get(left.next());
                                    if (row != null) {
                                        rows.add(row);
                                    }
                                }
                                return left.hasNext();
                            });
                        })));
    }

    private void scan(Exchange exchange) {
        Table table = table(exchange);
        Range[] left = {range(exchange.query())};
        long[] limit = {exchange.query().limit()};
        boolean watch = exchange.query().flag("watch");
        exchange.query().refuseOthers();
        tellFreshness(exchange, table);
        RowFormat format = new RowFormat(exchange, table);
        if (watch) {
            exchange.stream(format.mediaType(), new WatchFeed(table.watch(left[0], limit[0]), format));
            return;
        }
        format.stream(rows -> {
            Range rest = limit[0] == 0
                    ? null
                    : table.scan(left[0], row -> {
                        rows.add(row);
                        return --limit[0] > 0 && rows.hasRoom();
                    });
            left[0] = rest == null ? Range.ALL : rest;
            return rest != null && limit[0] > 0;
        });
    }

    private void count(Exchange exchange) {
        Table table = table(exchange);
        Range range = range(exchange.query());
        exchange.query().refuseOthers();
        Freshness freshness = tellFreshness(exchange, table);
        exchange.replyWhen(
                count(exchange, table, range, new long[1]), count -> freshness.addTo(new Json().put("count", count)));
    }

    /** In steps, so that a large table keeps no worker from other requests. */
    private static CompletionStage<Long> count(Exchange exchange, Table table, Range range, long[] rows) {
        return blocking(exchange, () -> Optional.ofNullable(table.scan(range, row -> ++rows[0] % COUNT_STEP_ROWS != 0)))
                .thenCompose(
                        rest -> rest.isEmpty() || exchange.request().response().closed()
                                ? CompletableFuture.completedStage(rows[0])
                                : count(exchange, table, rest.get(), rows));
    }

    private void refresh(Exchange exchange) {
        Table table = table(exchange);
        long timeout =
                Times.duration("timeout", exchange.query().text("timeout").orElse("30s"));
        exchange.query().refuseOthers();
        CompletableFuture<?> done = table.refresh();
        long timer = exchange.context().owner().setTimer(Math.max(1, timeout), unused -> {
            Freshness freshness = table.freshness();
            Problem late = new Problem(
                    408,
                    "table " + exchange.pathText(0) + " has not caught up in time"
                            + (freshness.error() == null ? "" : ": " + freshness.error()));
            freshness.addTo(late.body);
            done.completeExceptionally(late);
        });
        HttpConnection connection = exchange.request().connection();
        Connections.streaming(connection, true);
        exchange.replyWhen(
                done.whenComplete((result, error) -> exchange.context().runOnContext(unused -> {
                    exchange.context().owner().cancelTimer(timer);
                    Connections.streaming(connection, false);
                })),
                unused -> table.freshness().addTo(table.version()));
    }

    private void list(Exchange exchange) {
        exchange.query().refuseOthers();
        exchange.reply(tables.describe());
    }

    private void describe(Exchange exchange) {
        exchange.query().refuseOthers();
        exchange.reply(table(exchange).describe());
    }

    private void declare(Exchange exchange) {
        String name = Names.check("table", exchange.pathText(0));
        Map<String, String> keys = new HashMap<>();
        TableSettings.keys().forEach(key -> exchange.query().text(key).ifPresent(value -> keys.put(key, value)));
        boolean partial = exchange.query().flag("partial");
        exchange.query().refuseOthers();
        exchange.replyWhen(
                blocking(exchange, () -> {
                    try {
                        return tables.declare(name, keys, partial);
                    } catch (ConfigException e) {
                        throw new Problem(400, e.getMessage());
                    }
                }),
                Table::describe);
    }

    private void drop(Exchange exchange) {
        exchange.query().refuseOthers();
        exchange.replyWhen(blocking(exchange, () -> tables.drop(exchange.pathText(0))), known -> {
            if (!known) {
                throw unknown(exchange);
            }
            return new Json().put("dropped", true);
        });
    }

    private static <T> CompletionStage<T> blocking(Exchange exchange, Callable<T> work) {
        return exchange.context().executeBlocking(work, false).toCompletionStage();
    }

    private static Range range(Query query) {
        Range range = query.bytes("prefix").map(Range.ALL::withPrefix).orElse(Range.ALL);
        range = query.bytes("from").map(range::from).orElse(range);
        range = query.bytes("after").map(range::after).orElse(range);
        return query.bytes("before").map(range::before).orElse(range);
    }

    /** Taken before the read, so that it never promises more than the rows hold. */
    private static Freshness tellFreshness(Exchange exchange, Table table) {
        Freshness freshness = table.freshness();
        exchange.request().response().putHeader(STATE, freshness.state().toString());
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
            throw unknown(exchange);
        }
        return table;
    }

    private Problem unknown(Exchange exchange) {
        return new Problem(
                404,
                "no table is named " + Text.quote(exchange.pathText(0)) + "; "
                        + (tables.names().isEmpty()
                                ? "declare one with sluice.table.NAME.topic=TOPIC"
                                : "the known ones are " + String.join(", ", tables.names())));
    }
}
