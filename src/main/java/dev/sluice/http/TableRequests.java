package dev.sluice.http;

import dev.sluice.message.MessageJson;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.Text;
import dev.sluice.table.Table;
import dev.sluice.table.Tables;
import io.vertx.core.http.HttpMethod;
import java.util.List;
import java.util.Objects;

/** Reading tables. */
final class TableRequests {
    private final Tables tables;

    TableRequests(Tables tables) {
        this.tables = tables;
    }

    List<Route> routes() {
        return List.of(
                Route.api(HttpMethod.GET, "tables/{}/keys/(.*)", this::get),
                Route.api(HttpMethod.GET, "tables/{}/keys", this::scan));
    }

    void get(Exchange exchange) {
        exchange.query().refuseOthers();
        StoredMessage row = table(exchange).get(exchange.pathBytes(1));
        if (row == null) {
            throw new Problem(404, "table " + exchange.pathText(0) + " has no key " + Text.quote(exchange.pathText(1)));
        }
        exchange.reply("application/octet-stream", Objects.requireNonNull(row.getData()));
    }

    void scan(Exchange exchange) {
        Table table = table(exchange);
        byte[] prefix = exchange.query().bytes("prefix").orElse(new byte[0]);
        byte[][] after = {exchange.query().bytes("after").orElse(null)};
        long limit = exchange.query().limit();
        exchange.query().refuseOthers();
        exchange.stream(
                Exchange.JSON_LINES,
                new Listing(
                        limit,
                        rows -> table.scan(prefix, after[0], row -> {
                            after[0] = row.getKeyBytes();
                            return rows.add(MessageJson.of(row));
                        })));
    }

    private Table table(Exchange exchange) {
        Table table = tables.get(exchange.pathText(0));
        if (table == null) {
            throw new Problem(
                    404,
                    "no table is named " + Text.quote(exchange.pathText(0)) + "; "
                            + (tables.names().isEmpty()
                                    ? "declare one with sluice.table.NAME.topic=TOPIC"
                                    : "the known ones are " + String.join(", ", tables.names())));
        }
        return table;
    }
}
