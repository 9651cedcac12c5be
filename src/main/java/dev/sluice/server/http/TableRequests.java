package dev.sluice.server.http;

import dev.sluice.config.ConfigException;
import dev.sluice.config.TableSettings;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.Times;
import dev.sluice.message.internal.text.Text;
import dev.sluice.monitor.StatusJson;
import dev.sluice.server.access.ClientPolicy;
import dev.sluice.server.access.StatusFilter;
import dev.sluice.server.http.transport.ResponseBuffer;
import dev.sluice.table.Freshness;
import dev.sluice.table.Table;
import dev.sluice.table.Tables;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/** Handles the requests that list, describe, refresh, declare and drop tables. */
final class TableRequests {
    private final Tables tables;
    private final ClientPolicy policy;

    TableRequests(Tables tables, ClientPolicy policy) {
        this.policy = policy;
        this.tables = tables;
    }

    void list(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.reply(
                Exchange.JSON,
                () -> ResponseBuffer.partOf(
                        StatusJson.TABLE.mapToJson(StatusFilter.tables(tables.statuses(), exchange.client()))));
    }

    void describe(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.reply(StatusJson.TABLE.toJson(find(tables, exchange).status()));
    }

    void refresh(Exchange exchange) {
        await(exchange, Table::refresh);
    }

    void rebuild(Exchange exchange) {
        await(exchange, Table::rebuild);
    }

    private void await(Exchange exchange, Function<Table, CompletableFuture<?>> action) {
        Table table = find(tables, exchange);
        long timeoutMillis =
                Times.parseDuration("timeout", exchange.query().text("timeout").orElse("30s"));
        exchange.query().rejectUnknown();
        CompletableFuture<?> done = action.apply(table);
        Vertx vertx = exchange.context().owner();
        long timer = vertx.setTimer(
                Math.max(1, timeoutMillis),
                unused -> done.completeExceptionally(timedOut(exchange, table.freshness())));
        HttpConnection connection = exchange.request().connection();
        ConnectionLimits.setStreaming(connection, true);
        exchange.replyWhen(
                done.whenComplete((result, error) -> exchange.context().runOnContext(unused -> {
                    vertx.cancelTimer(timer);
                    ConnectionLimits.setStreaming(connection, false);
                })),
                unused -> StatusJson.FRESHNESS.addTo(
                        StatusJson.TABLE_VERSION.toJson(table.version()), table.freshness()));
    }

    private static ProblemException timedOut(Exchange exchange, Freshness freshness) {
        String detail = "table " + exchange.pathText(0) + " has not caught up in time"
                + (freshness.error() == null ? "" : ": " + freshness.error());
        return new ProblemException(408, detail).withAll(StatusJson.FRESHNESS.toJson(freshness));
    }

    void declare(Exchange exchange) {
        String name = Names.check("table", exchange.pathText(0));
        Map<String, String> keys = new HashMap<>();
        TableSettings.keys().forEach(key -> exchange.query().text(key).ifPresent(value -> keys.put(key, value)));
        boolean partial = exchange.query().flag("partial");
        exchange.query().rejectUnknown();
        Table existing = tables.get(name);
        if (existing != null && existing.settings().given().equals(keys)) {
            exchange.reply(StatusJson.TABLE.toJson(existing.status()));
            return;
        }
        if (existing != null) {
            exchange.client().checkAdmin("change table " + name + ", which is defined otherwise");
        } else if (tables.statuses().containsKey(name)) {
            exchange.client().checkAdmin("replace the removed table " + name + ", whose rows are kept");
        }
        policy.checkDeclaration(exchange.client(), keys);
        Authorizer.logRequest(exchange.request(), exchange.client());
        CompletionStage<Table> declared = exchange.onWorker(() -> {
            try {
                return tables.declare(name, keys, partial);
            } catch (ConfigException e) {
                throw new ProblemException(400, e.getMessage());
            }
        });
        exchange.replyWhen(declared, table -> StatusJson.TABLE.toJson(table.status()));
    }

    void drop(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.replyWhen(exchange.onWorker(() -> tables.drop(exchange.pathText(0))), known -> {
            if (!known) {
                throw unknownTable(tables, exchange);
            }
            return new Json().put("dropped", true);
        });
    }

    /** Returns the table that the request's path names, or fails with 404. */
    static Table find(Tables tables, Exchange exchange) {
        Table table = tables.get(exchange.pathText(0));
        if (table == null) {
            throw unknownTable(tables, exchange);
        }
        return table;
    }

    private static ProblemException unknownTable(Tables tables, Exchange exchange) {
        List<String> known =
                tables.names().stream().filter(exchange.client()::mayUseTable).toList();
        String hint = known.isEmpty()
                ? "declare one with sluice.table.NAME.topic=TOPIC"
                : "the known ones are " + String.join(", ", known);
        return new ProblemException(404, "no table is named " + Text.quote(exchange.pathText(0)) + "; " + hint);
    }
}
