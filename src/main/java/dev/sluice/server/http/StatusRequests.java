package dev.sluice.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.Names;
import dev.sluice.monitor.Monitor;
import io.vertx.core.http.HttpMethod;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Handles the requests for status, history and metrics. */
final class StatusRequests {
    private static final String PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";

    private final Monitor monitor;

    StatusRequests(Monitor monitor) {
        this.monitor = monitor;
    }

    List<Route> routes() {
        return Stream.concat(
                        Stream.of(
                                Route.api(HttpMethod.GET, "topics/{}", this::topic),
                                Route.api(HttpMethod.GET, "status", this::status),
                                Route.api(HttpMethod.GET, "status/history", this::history),
                                Route.at(HttpMethod.GET, "/q/metrics", this::metrics)),
                        StaticFiles.routes().stream())
                .toList();
    }

    private void topic(Exchange exchange) {
        exchange.query().rejectUnknown();
        exchange.reply(monitor.topic(Names.check("topic", exchange.pathText(0))));
    }

    private void status(Exchange exchange) {
        replyFromWorker(exchange, Exchange.JSON, () -> monitor.status().toLine());
    }

    private void history(Exchange exchange) {
        replyFromWorker(exchange, Exchange.JSON, () -> monitor.history().toLine());
    }

    private void metrics(Exchange exchange) {
        replyFromWorker(exchange, PROMETHEUS_TEXT, () -> monitor.metrics().getBytes(UTF_8));
    }

    /** These responses grow with the number of topics and may read the disk, so they must not block the event loop. */
    private static void replyFromWorker(Exchange exchange, String mediaType, Callable<byte[]> body) {
        exchange.query().rejectUnknown();
        exchange.context()
                .executeBlocking(body, false)
                .onSuccess(bytes -> exchange.runOrFail(() -> exchange.reply(mediaType, bytes)))
                .onFailure(error -> Exchange.fail(exchange.request(), error));
    }
}
