package dev.sluice.server.http;

import dev.sluice.message.internal.Json;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.server.ConnectionMemory;
import dev.sluice.server.access.AccessDeniedException;
import dev.sluice.server.access.Client;
import dev.sluice.server.http.transport.BodyWriter;
import dev.sluice.server.http.transport.Channels;
import dev.sluice.server.http.transport.ResponseBuffer;
import dev.sluice.server.http.transport.ResponsePart;
import dev.sluice.server.http.transport.ResponseStream;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One request and its response. Confined to the connection's event loop. */
record Exchange(
        Context context,
        HttpServerRequest request,
        List<String> pathParts,
        QueryParameters query,
        Answers answers,
        Client client) {
    static final String JSON = "application/json";
    static final String JSON_LINES = "application/x-ndjson";

    private static final int MAX_UNRESERVED_LANES = 16;
    private static final long LANE_BYTES = 256;

    private static final CharSequence TYPE_OPTIONS = HttpHeaders.createOptimized("x-content-type-options");
    private static final CharSequence NO_SNIFF = HttpHeaders.createOptimized("nosniff");

    byte[] pathBytes(int index) {
        return QueryParameters.decodePath(pathParts.get(index));
    }

    String pathText(int index) {
        return QueryParameters.decodePathText(pathParts.get(index));
    }

    boolean headerStartsWith(CharSequence header, String prefix) {
        String value = request.getHeader(header);
        return value != null && value.regionMatches(true, 0, prefix, 0, prefix.length());
    }

    void reply(Json body) {
        send(JSON, ResponseBuffer.partOf(body), null);
    }

    /** Replies with a body that may be large. If memory is short, {@code body} is called again when there is enough. */
    void reply(String mediaType, Supplier<ResponsePart> body) {
        if (answers.largeParts().contains(request.path())) {
            // Many clients would otherwise each read the large body before they wait for its memory.
            replyFromReader(mediaType, body);
        } else {
            send(mediaType, body.get(), body);
        }
    }

    /** Replies with a body that may be large, and that must not be produced on the event loop. */
    void replyFromReader(String mediaType, Supplier<ResponsePart> body) {
        withContentType(request, mediaType);
        ResponsePump.sendLater(this, body);
    }

    private void send(String mediaType, ResponsePart body, @Nullable Supplier<ResponsePart> again) {
        withContentType(request, mediaType);
        if (body.isOnePiece()) {
            BodyWriter.writeAtOnce(request, body);
        } else {
            ResponsePump.send(this, body, again);
        }
    }

    /** Reserves memory for a list of lanes until the response has ended, or fails with 503. */
    void keepLanes(int count) {
        if (count > MAX_UNRESERVED_LANES) {
            MemoryPool.Reservation reservation = answers.budget().laneLists().tryReserve(LANE_BYTES * count);
            if (reservation == null) {
                throw new ProblemException(
                        503, "the agent is short of memory for another request about so many topics");
            }
            whenAnswered().thenRun(reservation::close);
        }
    }

    /** Returns a stage that completes when the response has ended or its connection has closed. */
    CompletionStage<?> whenAnswered() {
        CompletableFuture<Boolean> answered = new CompletableFuture<>();
        request.response().endHandler(unused -> answered.complete(true));
        return answered;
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

    /** Like {@link #onResult}, for work that may take longer than a connection may be idle. */
    <T> void onLongResult(CompletionStage<T> result, Consumer<T> step) {
        ConnectionLimits.setStreaming(request.connection(), true);
        onResult(
                result.whenCompleteAsync(
                        (value, error) -> ConnectionLimits.setStreaming(request.connection(), false),
                        task -> context.runOnContext(unused -> task.run())),
                step);
    }

    /** Runs work that must not block the event loop. */
    <T> CompletionStage<T> onWorker(Callable<T> work) {
        return context.executeBlocking(work, false).toCompletionStage();
    }

    /** Runs work that reads messages or rows. Few threads do that, since any of them may be large. */
    <T> CompletionStage<T> onReader(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, answers.readers());
    }

    void stream(String mediaType, ResponseStream stream) {
        withContentType(request, mediaType);
        ResponsePump.stream(this, stream);
    }

    /** Returns the answer to an error, and logs it if it is a refusal of access. */
    static ProblemException problemOf(HttpServerRequest request, Throwable error) {
        if ((error instanceof CompletionException ? error.getCause() : error)
                instanceof AccessDeniedException refusal) {
            Authorizer.sessionOf(request).logRefusal(refusal);
        }
        return ProblemException.of(error);
    }

    static void fail(HttpServerRequest request, Throwable error) {
        ProblemException problem = problemOf(request, error);
        HttpServerResponse response = request.response();
        if (response.headWritten()) {
            // The status is already sent, so only closing can tell the client that the response is incomplete.
            ConnectionMemory.abort(Channels.of(request.connection()));
        } else if (!response.closed()) {
            ConnectionLimits.closeIfRefused(request);
            if (problem.status == 503) {
                response.putHeader(HttpHeaders.RETRY_AFTER, "1");
            }
            withContentType(request, "application/problem+json")
                    .setStatusCode(problem.status)
                    .end(Buffer.buffer(problem.body.toLine()));
        }
    }

    static HttpServerResponse withContentType(HttpServerRequest request, String mediaType) {
        return request.response().putHeader(HttpHeaders.CONTENT_TYPE, mediaType).putHeader(TYPE_OPTIONS, NO_SNIFF);
    }
}
