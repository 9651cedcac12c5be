package dev.sluice.server.http;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.TableEvent;
import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.message.internal.text.Urls;
import dev.sluice.monitor.StatusJson;
import dev.sluice.server.http.format.MessageForm;
import dev.sluice.server.http.transport.ResponsePart;
import dev.sluice.server.http.transport.ResponseStream;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.table.Table;
import dev.sluice.table.Tables;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Filter;
import dev.sluice.table.query.Projection;
import dev.sluice.table.query.Query;
import dev.sluice.table.scan.QueryScan;
import io.vertx.core.http.HttpHeaders;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Handles the requests that scan, count and watch those rows of a table that match a query. */
final class QueryRequests {
    private static final CharSequence INDEX_HEADER = HttpHeaders.createOptimized("sluice-table-index");

    /** Well below the time after which the library gives up on a silent response. */
    private static final long PROGRESS_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final Tables tables;

    QueryRequests(Tables tables) {
        this.tables = tables;
    }

    void scan(Exchange exchange) {
        QueryParameters parameters = exchange.query();
        TableRead read = TableRead.of(tables, exchange);
        boolean watch = parameters.flag("watch");
        Query query = watch ? unordered(parameters) : ordered(parameters);
        Projection fields = parameters.text("fields").map(Projection::parse).orElse(Projection.ALL);
        long limit = parameters.limit();
        MessageForm form = parameters.flag("preview") ? MessageForm.ROW_PREVIEW : MessageForm.WHOLE;
        boolean heartbeat = watch && parameters.flag("heartbeat");
        parameters.rejectUnknown();
        read.start(freshness -> {
            Table table = read.table();
            RowWriter writer = new RowWriter(exchange, table, form);
            exchange.stream(
                    writer.mediaType(),
                    watch
                            ? new WatchStream(
                                    table.watch(query.keys(), query.filter(), limit), fields, writer, heartbeat)
                            : new ResultStream(new Run(exchange, table, query, limit), fields, writer));
        });
    }

    void count(Exchange exchange) {
        TableRead read = TableRead.of(tables, exchange);
        Query query = unordered(exchange.query());
        exchange.query().rejectUnknown();
        read.start(freshness -> {
            Run run = new Run(exchange, read.table(), query, Long.MAX_VALUE);
            CompletableFuture<Long> count = new CompletableFuture<>();
            exchange.answers().readers().execute(() -> countStep(run, 0, count));
            exchange.onLongResult(
                    count.whenComplete((rows, error) -> run.close()),
                    rows -> exchange.reply(StatusJson.FRESHNESS.addTo(
                            new Json().put("count", rows).put("index", run.index), freshness)));
        });
    }

    private static void countStep(Run run, long rowsSoFar, CompletableFuture<Long> count) {
        try {
            long[] rows = {rowsSoFar};
            if (run.step((row, position) -> ++rows[0] > 0)
                    && !run.exchange.request().response().closed()) {
                run.exchange.answers().searcher().execute(() -> countStep(run, rows[0], count));
            } else {
                count.complete(rows[0]);
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            count.completeExceptionally(e);
        }
    }

    private static Query unordered(QueryParameters parameters) {
        KeyRange range =
                parameters.bytes("prefix").map(KeyRange.ALL::withPrefix).orElse(KeyRange.ALL);
        range = parameters.bytes("from").map(range::from).orElse(range);
        range = parameters.bytes("after").map(range::after).orElse(range);
        range = parameters.bytes("before").map(range::before).orElse(range);
        return new Query(range, Filter.parse(parameters.texts("where")));
    }

    private static Query ordered(QueryParameters parameters) {
        FieldPath order = parameters
                .text("order")
                .map(pointer -> FieldPath.parse("order", pointer))
                .orElse(null);
        if (order != null && parameters.has("after")) {
            throw new InvalidMessageException(
                    "after",
                    "pages by key, and so cannot be used with order; pass the last row's cursor as cursor instead");
        }
        Query rows = unordered(parameters);
        return new Query(
                rows.keys(),
                rows.filter(),
                order,
                parameters.flag("descending"),
                parameters.text("cursor").map(Query::parseCursor).orElse(null));
    }

    /** A query that starts with its first step, on a reader thread, and then tells the client which index it uses. */
    private static final class Run {
        private final Exchange exchange;
        private final Table table;
        private final Query query;
        private final long limit;
        private volatile @Nullable String index;

        // Guarded by this, because the event loop closes the query.
        private @Nullable QueryScan scan;
        private boolean closed;

        Run(Exchange exchange, Table table, Query query, long limit) {
            this.exchange = exchange;
            this.table = table;
            this.query = query;
            this.limit = limit;
        }

        boolean step(QueryScan.Visitor visitor) {
            QueryScan running = scan != null ? scan : start();
            return limit > 0 && running.step(visitor);
        }

        private QueryScan start() {
            QueryScan started = table.query(query, limit);
            synchronized (this) {
                scan = started;
                if (closed) {
                    started.close();
                }
            }
            String field = Objects.toString(started.index(), null);
            index = field;
            String header = field == null ? "none" : Urls.escape(field).replace("%2F", "/");
            exchange.context()
                    .runOnContext(unused -> exchange.request().response().putHeader(INDEX_HEADER, header));
            return started;
        }

        synchronized void close() {
            closed = true;
            if (scan != null) {
                scan.close();
            }
        }
    }

    /** Streams the results of a query, one step for each part of the response. */
    private static final class ResultStream implements ResponseStream {
        private final Run run;
        private final Projection fields;
        private final RowWriter writer;
        private long rowsLeft;
        private long progressAtNanos = System.nanoTime();
        private boolean finished;
        private boolean searching;

        ResultStream(Run run, Projection fields, RowWriter writer) {
            this.run = run;
            this.fields = fields;
            this.writer = writer;
            this.rowsLeft = run.limit;
        }

        @Override
        public ResponsePart next() {
            finished = !run.step(this::add) || rowsLeft == 0;
            searching = !finished && writer.hasRoom();
            if (finished && rowsLeft > 0 && run.limit < Long.MAX_VALUE) {
                endPage(null);
            } else if (searching
                    && !run.query.filter().isEmpty()
                    && System.nanoTime() - progressAtNanos > PROGRESS_NANOS) {
                progressAtNanos = System.nanoTime();
                endPage(null);
            }
            return writer.take();
        }

        private boolean add(Row row, byte[] position) {
            writer.add(fields.apply(row), run.query.order() == null ? null : Query.toCursor(position));
            if (--rowsLeft == 0) {
                endPage(Query.toCursor(position));
            }
            return rowsLeft > 0 && writer.hasRoom();
        }

        private void endPage(@Nullable String cursor) {
            if (writer.isBinary()) {
                writer.add(TableEvent.of(
                        Kind.PAGE, new Json().put("index", run.index).put("cursor", cursor)));
            }
        }

        @Override
        public boolean isFinished() {
            return finished;
        }

        @Override
        public boolean isSearching() {
            return searching;
        }

        @Override
        public void close() {
            run.close();
        }
    }
}
