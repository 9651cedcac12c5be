package dev.sluice.server.http;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.text.Text;
import dev.sluice.monitor.StatusJson;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.http.transport.AnswerMemory;
import dev.sluice.server.http.transport.ResponsePart;
import dev.sluice.store.state.KeyRange;
import dev.sluice.table.Freshness;
import dev.sluice.table.Table;
import dev.sluice.table.Tables;
import io.vertx.core.http.HttpHeaders;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Handles the requests that get, look up, scan, watch and count a table's rows. */
final class RowRequests {
    private static final int MAX_LOOKUP_KEYS = 100_000;
    private static final int COUNT_STEP_BYTES = 8 << 20;
    private static final int ROW_OVERHEAD_BYTES = 256;

    private final Tables tables;
    private final BodyReader bodyReader;

    RowRequests(Tables tables, BodyReader bodyReader) {
        this.tables = tables;
        this.bodyReader = bodyReader;
    }

    void get(Exchange exchange) {
        boolean metadata = exchange.query().flag("metadata");
        TableRead read = TableRead.of(tables, exchange);
        exchange.query().rejectUnknown();
        read.start(freshness -> replyWithRow(exchange, read.table(), metadata, freshness));
    }

    private static void replyWithRow(Exchange exchange, Table table, boolean metadata, Freshness freshness) {
        exchange.reply(metadata ? Exchange.JSON : "application/octet-stream", () -> {
            StoredMessage row = table.get(exchange.pathBytes(1));
            if (row == null) {
                throw unknownKey(exchange, freshness);
            }
            return metadata
                    ? ResponseBuffer.partOf(RowWriter.toJson(table, row, new Json()))
                    : ResponsePart.of(MessageCodec.valueView(row));
        });
    }

    private static ProblemException unknownKey(Exchange exchange, Freshness freshness) {
        boolean loading = freshness.state() == Freshness.State.LOADING;
        String detail = "table " + exchange.pathText(0) + (loading ? " is still loading, and so far" : "")
                + " has no key " + Text.quote(exchange.pathText(1));
        return new ProblemException(loading ? 503 : 404, detail).withAll(StatusJson.FRESHNESS.toJson(freshness));
    }

    void lookUp(Exchange exchange) {
        boolean base64 = exchange.query().flag("base64");
        TableRead read = TableRead.of(tables, exchange);
        exchange.query().rejectUnknown();
        boolean json = exchange.headerStartsWith(HttpHeaders.CONTENT_TYPE, Exchange.JSON);
        CompletionStage<?> answered = exchange.whenAnswered();
        CompletionStage<Keys> parsed = bodyReader.read(exchange, (body, length, memory) -> {
            memory.require(2L * length);
            Keys keys = new Keys(LookupKeyParser.parse(body, length, json, base64, MAX_LOOKUP_KEYS), memory);
            long rowBytes =
                    memory.isLarge() ? AnswerMemory.toRead(bodyReader.limits().maxMessageBytes()) : 0;
            memory.keepUntil(answered, length + rowBytes);
            return CompletableFuture.completedStage(keys);
        });
        exchange.onResult(parsed, keys -> read.start(freshness -> streamRows(exchange, read.table(), keys)));
    }

    private record Keys(ByteReader unread, RequestMemory memory) {}

    private static void streamRows(Exchange exchange, Table table, Keys keys) {
        Predicate<RowWriter> addMore = rows -> {
            while (rows.hasRoom() && keys.unread.hasMore()) {
                StoredMessage row = table.get(keys.unread.sized());
                if (row != null) {
                    rows.add(row);
                }
            }
            return keys.unread.hasMore();
        };
        new RowWriter(exchange, table).stream(addMore, keys.memory);
    }

    void scan(Exchange exchange) {
        TableRead read = TableRead.of(tables, exchange);
        KeyRange range = range(exchange.query());
        long limit = exchange.query().limit();
        boolean watch = exchange.query().flag("watch");
        exchange.query().rejectUnknown();
        read.start(freshness -> scan(exchange, read.table(), range, limit, watch));
    }

    private static void scan(Exchange exchange, Table table, KeyRange range, long limit, boolean watch) {
        RowWriter writer = new RowWriter(exchange, table);
        if (watch) {
            exchange.stream(writer.mediaType(), new WatchStream(table.watch(range, limit), writer));
        } else {
            writer.stream(new Scan(table, range, limit)::addMore, null);
        }
    }

    /** A scan that pauses whenever a part of the response is full. */
    private static final class Scan {
        private final Table table;
        /** Null once the last row has been read. */
        private @Nullable KeyRange unread;

        private long rowsLeft;

        Scan(Table table, KeyRange range, long limit) {
            this.table = table;
            this.unread = range;
            this.rowsLeft = limit;
        }

        boolean addMore(RowWriter rows) {
            if (unread != null && rowsLeft > 0) {
                unread = table.scan(unread, row -> {
                    rows.add(row);
                    return --rowsLeft > 0 && rows.hasRoom();
                });
            }
            return unread != null && rowsLeft > 0;
        }
    }

    void count(Exchange exchange) {
        TableRead read = TableRead.of(tables, exchange);
        KeyRange range = range(exchange.query());
        exchange.query().rejectUnknown();
        read.start(freshness -> exchange.replyWhen(
                count(exchange, read.table(), range, new long[1]),
                count -> StatusJson.FRESHNESS.addTo(new Json().put("count", count), freshness)));
    }

    /** Counts in bounded steps, so that a large table does not occupy a reader thread for long. */
    private static CompletionStage<Long> count(Exchange exchange, Table table, KeyRange range, long[] rows) {
        long[] bytes = {0};
        Predicate<StoredMessage> countRow = row -> {
            rows[0]++;
            bytes[0] += row.size() + ROW_OVERHEAD_BYTES;
            return bytes[0] < COUNT_STEP_BYTES;
        };
        return exchange.onReader(() -> Optional.ofNullable(table.scan(range, countRow)))
                .thenCompose(
                        rest -> rest.isEmpty() || exchange.request().response().closed()
                                ? CompletableFuture.completedStage(rows[0])
                                : count(exchange, table, rest.get(), rows));
    }

    private static KeyRange range(QueryParameters query) {
        KeyRange range = query.bytes("prefix").map(KeyRange.ALL::withPrefix).orElse(KeyRange.ALL);
        range = query.bytes("from").map(range::from).orElse(range);
        range = query.bytes("after").map(range::after).orElse(range);
        return query.bytes("before").map(range::before).orElse(range);
    }
}
