package dev.sluice.http;

import dev.sluice.message.ByteWriter;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Json;
import dev.sluice.message.MessageJson;
import dev.sluice.message.Names;
import dev.sluice.message.Page;
import dev.sluice.message.Text;
import dev.sluice.message.Wire;
import dev.sluice.store.LogReader;
import dev.sluice.store.Store;
import io.vertx.core.http.HttpHeaders;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reading a topic's stored messages. */
final class ReadRequests {
    private final Store store;

    ReadRequests(Store store) {
        this.store = store;
    }

    void read(Exchange exchange) {
        String topic = Names.check("topic", exchange.pathText(0));
        long end = store.end(topic);
        Long start = start(exchange.query().text("from").orElse("earliest"), end);
        long limit = exchange.query().limit();
        boolean follow = exchange.query().flag("follow");
        exchange.query().refuseOthers();
        boolean binary = exchange.names(HttpHeaders.ACCEPT, Wire.MEDIA_TYPE);
        exchange.stream(
                binary ? Wire.MEDIA_TYPE : Exchange.JSON_LINES,
                new MessageFeed(store.newReader(topic, start), follow ? Long.MAX_VALUE : end, limit, binary));
    }

    private static @Nullable Long start(String from, long end) {
        if (from.equals("earliest")) {
            return null;
        }
        if (from.equals("latest")) {
            return end;
        }
        if (!from.matches("\\d{1,18}")) {
            throw new InvalidMessageException("from", Text.quote(from) + " is not earliest, latest or a position");
        }
        if (Long.parseLong(from) > end) {
            throw new InvalidMessageException("from", from + " is past the end of the topic, which is at " + end);
        }
        return Long.parseLong(from);
    }

    private static final class MessageFeed implements Feed {
        private static final long HEARTBEAT_MILLIS = 5_000;

        private final LogReader reader;
        private final long until;
        private final boolean binary;
        private final Piece out = new Piece();
        private long left;
        private boolean begun;
        private volatile boolean heartbeatDue = true;

        MessageFeed(LogReader reader, long until, long limit, boolean binary) {
            this.reader = reader;
            this.until = until;
            this.left = limit;
            this.binary = binary;
        }

        @Override
        public void open(Runnable wake) {
            reader.onAppend(wake);
        }

        @Override
        public long heartbeatMillis() {
            return binary ? HEARTBEAT_MILLIS : 0;
        }

        @Override
        public void beat() {
            heartbeatDue = true;
        }

        @Override
        public byte @Nullable [] next() {
            if (binary && heartbeatDue) {
                // An empty page tells the library where it is, and that the agent is still there.
                heartbeatDue = false;
                long at = reader.position();
                if (!begun) {
                    out.add(Wire.start(new ByteWriter()).toArray());
                }
                out.add(Wire.encode(new Page(at, at, at, List.of())));
            }
            begun = true;
            while (out.isEmpty()) {
                long before = reader.position();
                if (left == 0 || before >= until) {
                    return null;
                }
                Page page = reader.next(left, until);
                if (page.next() == before) {
                    break;
                }
                left -= page.messages().size();
                write(page);
            }
            return out.take();
        }

        private void write(Page page) {
            if (binary) {
                out.add(Wire.encode(page));
                return;
            }
            if (page.hasGap()) {
                Json gap = new Json().put("firstPosition", page.gapStart()).put("lastPosition", page.gapEnd() - 1);
                out.add(new Json().put("gap", gap));
            }
            page.messages().forEach(message -> out.add(MessageJson.of(message)));
        }

        @Override
        public void close() {
            reader.close();
        }
    }
}
