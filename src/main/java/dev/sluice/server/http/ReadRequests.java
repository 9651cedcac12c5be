package dev.sluice.server.http;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.MessageJson;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.Page;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.message.internal.text.Text;
import dev.sluice.server.http.transport.ResponseBuffer;
import dev.sluice.server.http.transport.ResponsePart;
import dev.sluice.server.http.transport.ResponseStream;
import dev.sluice.store.Store;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.TopicState;
import dev.sluice.topic.Moment;
import dev.sluice.topic.TopicAdmin;
import io.vertx.core.http.HttpHeaders;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Handles the request that reads a topic's stored messages. */
final class ReadRequests {
    private final Store store;

    private final TopicAdmin admin;

    ReadRequests(Store store, TopicAdmin admin) {
        this.admin = admin;
        this.store = store;
    }

    void read(Exchange exchange) {
        String topic = Names.check("topic", exchange.pathText(0));
        long end = store.end(topic);
        Optional<String> from = exchange.query().text("from");
        Optional<Moment> since = exchange.query().text("since").map(text -> Moment.parse("since", text));
        if (from.isPresent() && since.isPresent()) {
            throw new InvalidMessageException("since", "give either from or since");
        }
        Long start = start(from.orElse("earliest"), end);
        long limit = exchange.query().limit();
        boolean follow = exchange.query().flag("follow");
        exchange.query().rejectUnknown();
        boolean binary = exchange.headerStartsWith(HttpHeaders.ACCEPT, WireFormat.MEDIA_TYPE);
        Consumer<Long> streamFrom = position -> {
            LogReader reader = store.newReader(topic, start);
            reader.skipTo(position);
            exchange.stream(
                    binary ? WireFormat.MEDIA_TYPE : Exchange.JSON_LINES,
                    new MessageStream(reader, follow ? Long.MAX_VALUE : end, limit, binary));
        };
        since.ifPresentOrElse(
                moment -> exchange.onLongResult(admin.positionAt(topic, moment), streamFrom),
                () -> streamFrom.accept(0L));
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

    private static final class MessageStream implements ResponseStream {
        private static final long HEARTBEAT_MILLIS = 5_000;

        private final LogReader reader;
        private final long until;
        private final boolean binary;
        private final ResponseBuffer out = new ResponseBuffer();
        private long remaining;
        private boolean started;
        private volatile boolean heartbeatDue = true;

        MessageStream(LogReader reader, long until, long limit, boolean binary) {
            this.reader = reader;
            this.until = until;
            this.remaining = limit;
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
        public void onHeartbeat() {
            heartbeatDue = true;
        }

        @Override
        public @Nullable ResponsePart next() {
            if (binary && heartbeatDue) {
                // An empty page tells the library its position, and that the agent is still alive.
                heartbeatDue = false;
                long position = reader.position();
                if (!started) {
                    out.add(WireFormat.writeVersion(new ByteWriter()).toArray());
                }
                out.add(WireFormat.encode(new Page(position, position, position, List.of())));
            }
            started = true;
            while (out.isEmpty()) {
                long before = reader.position();
                if (remaining == 0 || before >= until) {
                    return null;
                }
                List<List<String>> pending = new ArrayList<>();
                Page page = reader.next(remaining, until, binary ? null : pending);
                if (page.next() == before) {
                    break;
                }
                remaining -= page.messages().size();
                write(page, pending);
            }
            return out.take();
        }

        private void write(Page page, List<List<String>> pending) {
            if (binary) {
                out.add(WireFormat.encode(page));
                return;
            }
            if (page.hasGap()) {
                Json gap = new Json().put("firstPosition", page.gapStart()).put("lastPosition", page.gapEnd() - 1);
                out.add(new Json().put("gap", gap));
            }
            for (int i = 0; i < page.messages().size(); i++) {
                Json message = MessageJson.of(page.messages().get(i));
                List<String> clusters = pending.get(i);
                clusters.replaceAll(TopicState::displayName);
                out.add(clusters.isEmpty() ? message : message.put("pending", clusters));
            }
        }

        @Override
        public void close() {
            reader.close();
        }
    }
}
