package dev.sluice.server.http;

import dev.sluice.monitor.StatusJson;
import dev.sluice.table.Freshness;
import dev.sluice.table.Table;
import dev.sluice.table.Tables;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerResponse;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * What every read of a table begins with: it waits until the table is up to date, and tells the client how fresh it is.
 *
 * @param allowsBehind whether the client wants the rows even of a local table that lacks acknowledged messages
 */
record TableRead(Exchange exchange, Table table, boolean allowsBehind) {
    private static final CharSequence STATE_HEADER = HttpHeaders.createOptimized("sluice-table-state");

    static TableRead of(Tables tables, Exchange exchange) {
        return new TableRead(
                exchange, TableRequests.find(tables, exchange), exchange.query().flag("allowBehind"));
    }

    /**
     * Runs the read on the event loop. The freshness is taken first, so that it never claims more than the rows have.
     */
    void start(Consumer<Freshness> read) {
        CompletableFuture<Freshness> caughtUp = table.catchUp();
        if (caughtUp.isDone()) {
            run(read, caughtUp.join());
        } else {
            exchange.onResult(caughtUp, freshness -> run(read, freshness));
        }
    }

    private void run(Consumer<Freshness> read, Freshness freshness) {
        HttpServerResponse response = exchange.request().response();
        response.putHeader(STATE_HEADER, freshness.state().toString());
        if (freshness.state() == Freshness.State.OFFLINE) {
            response.putHeader(
                    "sluice-table-since",
                    Instant.ofEpochMilli(freshness.since()).toString());
        }
        if (freshness.state() == Freshness.State.STALE) {
            response.putHeader("sluice-table-cause", freshness.error());
        }
        if (freshness.state() == Freshness.State.BEHIND && !allowsBehind) {
            String cause = Objects.requireNonNullElse(freshness.error(), "it is still catching up");
            throw new ProblemException(
                            503,
                            "table " + exchange.pathText(0) + " lacks acknowledged messages: " + cause
                                    + "; to read it all the same, add the parameter allowBehind")
                    .withAll(StatusJson.FRESHNESS.toJson(freshness));
        }
        read.accept(freshness);
    }
}
