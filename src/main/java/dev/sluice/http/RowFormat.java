package dev.sluice.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.ByteWriter;
import dev.sluice.message.Json;
import dev.sluice.message.MessageJson;
import dev.sluice.message.Placement;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.TableEvent;
import dev.sluice.message.TableEvent.Kind;
import dev.sluice.message.Wire;
import dev.sluice.table.Table;
import io.vertx.core.http.HttpHeaders;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Writes a table's rows and events as the client accepts them: as JSON lines, server-sent events or the library's. */
final class RowFormat {
    private static final String EVENT_STREAM = "text/event-stream";

    private final Exchange exchange;
    private final Table table;
    private final String mediaType;
    private final Piece piece = new Piece();

    RowFormat(Exchange exchange, Table table) {
        this.exchange = exchange;
        this.table = table;
        this.mediaType = Stream.of(Wire.MEDIA_TYPE, EVENT_STREAM)
                .filter(type -> exchange.names(HttpHeaders.ACCEPT, type))
                .findFirst()
                .orElse(Exchange.JSON_LINES);
        if (isBinary()) {
            piece.add(Wire.start(new ByteWriter()).toArray());
        }
    }

    /** A mirror's row has its place in the upstream, and no id of this agent's. */
    static Json describe(Table table, StoredMessage row, Json object) {
        if (table.settings().cluster().isEmpty()) {
            object.put("position", row.getPosition()).put("id", row.getId());
        } else if (row.getPlacement() instanceof Placement.Partition partition) {
            object.put("partition", partition.index()).put("position", row.getPosition());
        }
        return MessageJson.addFields(row, object).put("publishTime", row.getPublishTime());
    }

    String mediaType() {
        return mediaType;
    }

    boolean isBinary() {
        return mediaType.equals(Wire.MEDIA_TYPE);
    }

    /** Answers with the rows that {@code addMore} adds. It goes on from where it stopped, and says if there are more. */
    void stream(Predicate<RowFormat> addMore) {
        boolean[] more = {true};
        exchange.stream(mediaType, () -> {
            while (more[0] && hasRoom()) {
                more[0] = addMore.test(this);
            }
            return piece.isEmpty() ? null : take();
        });
    }

    void add(StoredMessage row) {
        if (mediaType.equals(Exchange.JSON_LINES)) {
            piece.add(describe(table, row, new Json()));
        } else {
            add(TableEvent.of(Kind.ROW, row));
        }
    }

    void add(TableEvent event) {
        if (isBinary()) {
            piece.add(Wire.encode(event));
            return;
        }
        String name = event.kind().name().toLowerCase(Locale.ROOT);
        StoredMessage row = event.row();
        Json object = new Json().put("event", name);
        boolean framed = mediaType.equals(EVENT_STREAM);
        piece.add((framed ? "data: " : "").getBytes(UTF_8));
        piece.add(row != null ? describe(table, row, object) : object.putAll(event.facts()));
        piece.add((framed ? "\n" : "").getBytes(UTF_8));
    }

    /** Adds what a reader of server-sent events ignores, and which keeps proxies from closing a quiet stream. */
    void addHeartbeat() {
        if (mediaType.equals(EVENT_STREAM)) {
            piece.add(":\n\n".getBytes(UTF_8));
        }
    }

    boolean hasRoom() {
        return piece.hasRoom();
    }

    byte[] take() {
        return piece.take();
    }
}
