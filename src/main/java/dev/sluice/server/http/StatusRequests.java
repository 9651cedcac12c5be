package dev.sluice.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.text.Text;
import dev.sluice.monitor.AgentStatus;
import dev.sluice.monitor.Monitor;
import dev.sluice.monitor.StatusJson;
import dev.sluice.monitor.StatusSummary;
import dev.sluice.monitor.TopicStatus;
import dev.sluice.monitor.mqtt.MqttJson;
import dev.sluice.monitor.trouble.Trouble;
import dev.sluice.monitor.trouble.TroubleFinder;
import dev.sluice.mqtt.ConnectedClient;
import dev.sluice.server.access.Client;
import dev.sluice.server.access.StatusFilter;
import dev.sluice.server.http.transport.JsonLinesStream;
import dev.sluice.server.http.transport.ResponseBuffer;
import dev.sluice.server.http.transport.ResponsePart;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Handles the requests for status, history and metrics. */
final class StatusRequests {
    private static final String PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";

    private final Monitor monitor;

    StatusRequests(Monitor monitor) {
        this.monitor = monitor;
    }

    void topic(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.reply(StatusJson.TOPIC.toJson(monitor.topic(Names.check("topic", exchange.pathText(0)))));
    }

    void topics(Exchange exchange) {
        String search = exchange.query().text("search").orElse("");
        String order = exchange.query().text("order").orElse("name");
        if (!order.matches("name|backlog")) {
            throw new InvalidMessageException("order", Text.quote(order) + " is not name or backlog");
        }
        long skip = exchange.query().number("skip").orElse(0L);
        long limit = exchange.query().limit();
        exchange.query().rejectUnknown();
        Client client = exchange.client();
        Predicate<String> matches = topic -> topic.contains(search) && client.mayRead(topic);
        exchange.keepLanes((int) Math.min(limit, monitor.countTopics(matches)));
        // The reader thread sorts the names, because for many topics that would hold up the event loop.
        Supplier<Deque<String>> names = Suppliers.memoize(() -> monitor.topicNames(matches, order.equals("backlog"))
                .skip(skip)
                .limit(limit)
                .collect(Collectors.toCollection(ArrayDeque::new)));
        exchange.stream(Exchange.JSON_LINES, new JsonLinesStream(Long.MAX_VALUE, lines -> {
            Deque<String> remaining = names.get();
            while (lines.hasRoom() && !remaining.isEmpty()) {
                monitor.topicSummary(remaining.remove())
                        .map(StatusJson.TOPIC_SUMMARY::toJson)
                        .ifPresent(lines::add);
            }
        }));
    }

    /** A restricted client sees only the connections that have logged in as that client. */
    void mqttClients(Exchange exchange) {
        String after = exchange.query().text("after").orElse("");
        long limit = exchange.query().limit();
        exchange.query().rejectUnknown();
        Client asking = exchange.client();
        Iterator<ConnectedClient> remaining =
                monitor.mqtt().clients().tailMap(after, false).values().iterator();
        exchange.stream(Exchange.JSON_LINES, new JsonLinesStream(limit, lines -> {
            while (lines.hasRoom() && remaining.hasNext()) {
                ConnectedClient client = remaining.next();
                if (!asking.isRestricted()
                        || asking.name().equals(client.details().login())) {
                    lines.add(MqttJson.client(client));
                }
            }
        }));
    }

    void delivery(Exchange exchange) {
        String topic = Names.check("topic", exchange.pathText(0));
        reply(
                exchange,
                Exchange.JSON,
                () -> ResponseBuffer.partOf(
                        StatusJson.TOPIC_DELIVERY.toJson(monitor.topicDelivery(topic, exchange.client()::maySee)
                                .orElseThrow(() -> TopicRequests.noSuchTopic(topic)))));
    }

    void status(Exchange exchange) {
        boolean summary = exchange.query().flag("summary");
        reply(exchange, Exchange.JSON, () -> {
            AgentStatus status = StatusFilter.status(monitor, exchange.client());
            Json json = summary ? summarize(status, exchange.client()) : StatusJson.AGENT.toJson(status);
            return ResponseBuffer.partOf(json.put(
                    "trouble",
                    TroubleFinder.findIn(status).stream().map(Trouble::toJson).toList()));
        });
    }

    private static Json summarize(AgentStatus status, Client client) {
        return StatusJson.AGENT
                .toJson(StatusSummary.of(status))
                .put("topicCount", status.topics().size())
                .put(
                        "stored",
                        status.topics().values().stream()
                                .mapToLong(TopicStatus::stored)
                                .sum())
                .put("restricted", client.isRestricted());
    }

    void history(Exchange exchange) {
        reply(
                exchange,
                Exchange.JSON,
                () -> ResponseBuffer.partOf(
                        StatusJson.HISTORY.toJson(StatusFilter.history(monitor.history(), exchange.client()))));
    }

    void metrics(Exchange exchange) {
        reply(
                exchange,
                PROMETHEUS_TEXT,
                () -> ResponsePart.of(ByteBuffer.wrap(monitor.metrics(StatusFilter.status(monitor, exchange.client()))
                        .getBytes(UTF_8))));
    }

    /** These responses grow with the number of topics and may read the disk, so they must not block the event loop. */
    private static void reply(Exchange exchange, String mediaType, Supplier<ResponsePart> body) {
        exchange.query().rejectUnknown();
        exchange.replyFromReader(mediaType, body);
    }
}
