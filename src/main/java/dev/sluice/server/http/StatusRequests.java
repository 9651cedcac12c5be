package dev.sluice.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.Names;
import dev.sluice.monitor.Monitor;
import dev.sluice.monitor.StatusJson;
import java.util.concurrent.Callable;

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

    void status(Exchange exchange) {
        replyFromWorker(
                exchange,
                Exchange.JSON,
                () -> StatusJson.AGENT.toJson(monitor.status()).toLine());
    }

    void history(Exchange exchange) {
        replyFromWorker(
                exchange,
                Exchange.JSON,
                () -> StatusJson.HISTORY.toJson(monitor.history()).toLine());
    }

    void metrics(Exchange exchange) {
        replyFromWorker(exchange, PROMETHEUS_TEXT, () -> monitor.metrics().getBytes(UTF_8));
    }

    /** These responses grow with the number of topics and may read the disk, so they must not block the event loop. */
    private static void replyFromWorker(Exchange exchange, String mediaType, Callable<byte[]> body) {
        exchange.query().rejectUnknown();
        exchange.onResult(exchange.onWorker(body), bytes -> exchange.reply(mediaType, bytes));
    }
}
