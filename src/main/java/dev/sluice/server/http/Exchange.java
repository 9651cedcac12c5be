package dev.sluice.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.Json;
import io.netty.buffer.Unpooled;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;

/** One request and its response. Confined to the connection's event loop. */
record Exchange(Context context, HttpServerRequest request, List<String> pathParts, QueryParameters query) {
    static final String JSON = "application/json";
    static final String JSON_LINES = "application/x-ndjson";

    private static final CharSequence TYPE_OPTIONS = HttpHeaders.createOptimized("x-content-type-options");
    private static final CharSequence NO_SNIFF = HttpHeaders.createOptimized("nosniff");

    byte[] pathBytes(int index) {
        return QueryParameters.decodePath(pathParts.get(index));
    }

    String pathText(int index) {
        return new String(pathBytes(index), UTF_8);
    }

    boolean headerStartsWith(CharSequence header, String prefix) {
        String value = request.getHeader(header);
        return value != null && value.regionMatches(true, 0, prefix, 0, prefix.length());
    }

    void reply(Json body) {
        reply(JSON, body.toLine());
    }

    void reply(String mediaType, byte[] body) {
        withContentType(request, mediaType).end(wrap(body));
    }

    <T> void replyWhen(CompletionStage<T> result, Function<T, Json> toJson) {
        onResult(result, value -> reply(toJson.apply(value)));
    }

    /** Runs {@code step} on the event loop with the result. A failure of either becomes the response. */
    <T> void onResult(CompletionStage<T> result, Consumer<T> step) {
        result.whenComplete((value, error) -> context.runOnContext(unused -> {
            if (error != null) {
                fail(request, error);
                return;
            }
            try {
                step.accept(value);
            } catch (RuntimeException | OutOfMemoryError e) {
                fail(request, e);
            }
        }));
    }

    /** Runs work that must not block the event loop. */
    <T> CompletionStage<T> onWorker(Callable<T> work) {
        return context.executeBlocking(work, false).toCompletionStage();
    }

    void stream(String mediaType, ResponseStream stream) {
        new ResponsePump(this, withContentType(request, mediaType).setChunked(true), stream).start();
    }

    static void fail(HttpServerRequest request, Throwable error) {
        ProblemException problem = ProblemException.of(error);
        HttpServerResponse response = request.response();
        if (response.headWritten()) {
            // The status is already sent, so only closing can tell the client that the response is incomplete.
            request.connection().close();
        } else if (!response.closed()) {
            ConnectionLimits.closeIfRefused(request);
            if (problem.status == 503) {
                response.putHeader(HttpHeaders.RETRY_AFTER, "1");
            }
            withContentType(request, "application/problem+json")
                    .setStatusCode(problem.status)
                    .end(wrap(problem.body.toLine()));
        }
    }

    @SuppressWarnings("deprecation") // The other ways to make a Buffer copy the bytes.
    static Buffer wrap(byte[] bytes) {
        return Buffer.buffer(Unpooled.wrappedBuffer(bytes));
    }

    private static HttpServerResponse withContentType(HttpServerRequest request, String mediaType) {
        return request.response().putHeader(HttpHeaders.CONTENT_TYPE, mediaType).putHeader(TYPE_OPTIONS, NO_SNIFF);
    }
}
