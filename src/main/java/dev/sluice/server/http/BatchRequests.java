package dev.sluice.server.http;

import dev.sluice.intake.AppendRequestBuilder;
import dev.sluice.intake.AppendResult;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.MessageCodec;
import dev.sluice.message.internal.Names;
import dev.sluice.message.internal.WireFormat;
import dev.sluice.message.internal.batch.SessionBatch;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.access.Permission;
import dev.sluice.server.access.Session;
import dev.sluice.server.http.transport.BatchResponse;
import dev.sluice.store.disk.StoreFullException;
import io.vertx.core.http.HttpHeaders;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Handles a request with the batches of several producers. Each batch is stored or refused on its own. */
final class BatchRequests {
    /** A batch's builder, its futures and its line of the response. */
    private static final int BATCH_OVERHEAD_BYTES = 2 << 10;

    /** With its encoded copy and the overhead of all its batches, such a body never needs the large pool. */
    private static final int MAX_BYTES = 1 << 20;

    private final SendRequests send;
    private final BodyReader bodyReader;

    BatchRequests(SendRequests send, BodyReader bodyReader) {
        this.send = send;
        this.bodyReader = bodyReader;
    }

    void send(Exchange exchange) {
        exchange.query().rejectUnknown();
        bodyReader
                .read(exchange, (body, length, memory) -> {
                    List<CompletableFuture<Json>> lines =
                            submit(exchange, split(exchange, body, length, memory), length, memory);
                    Exchange.withContentType(exchange.request(), Exchange.JSON_LINES);
                    new BatchResponse(exchange.context(), exchange.request(), lines).start();
                    return CompletableFuture.completedFuture(true);
                })
                .exceptionally(error -> {
                    exchange.context().runOnContext(unused -> Exchange.fail(exchange.request(), error));
                    return false;
                });
    }

    private static List<SessionBatch> split(Exchange exchange, byte[] body, int length, RequestMemory memory) {
        if (length > MAX_BYTES
                || (memory.isLarge() && !exchange.request().headers().contains(HttpHeaders.CONTENT_LENGTH))) {
            throw new ProblemException(
                    413, "a request with several batches needs a Content-Length of at most " + MAX_BYTES);
        }
        if (memory.isLarge()) {
            // Its own pool was overdrawn. A batch may wait for a table, and so must not hold the large pool.
            throw StoreFullException.ofMemory();
        }
        ByteReader in = new ByteReader(body, 0, length);
        if (in.hasMore()) {
            WireFormat.checkVersion(in.fixed(1));
        }
        List<SessionBatch> batches = new ArrayList<>();
        while (in.hasMore()) {
            if (batches.size() == SessionBatch.MAX_PER_REQUEST) {
                throw new ProblemException(413, "a request holds at most " + SessionBatch.MAX_PER_REQUEST + " batches");
            }
            batches.add(SessionBatch.read(in));
        }
        return batches;
    }

    /** Encodes all batches before it submits any, so that they share a sync. */
    private List<CompletableFuture<Json>> submit(
            Exchange exchange, List<SessionBatch> batches, int length, RequestMemory memory) {
        long bytes = (long) BATCH_OVERHEAD_BYTES * batches.size();
        memory.require(2L * length + bytes);
        Session session = Authorizer.sessionOf(exchange.request());
        List<Supplier<CompletableFuture<Json>>> submissions = new ArrayList<>();
        for (SessionBatch batch : batches) {
            try {
                session.authorize(exchange.client(), Permission.WRITE_TOPIC, Names.check("topic", batch.topic()));
                AppendRequestBuilder builder = encode(exchange, batch);
                Supplier<CompletableFuture<AppendResult>> prepared = builder.prepare();
                bytes += builder.memoryBytes();
                submissions.add(() -> prepared.get().thenApply(result -> send.toSessionJson(batch.topic(), result)));
            } catch (RuntimeException e) {
                submissions.add(() -> CompletableFuture.failedFuture(e));
            }
        }
        List<CompletableFuture<Json>> results = submissions.stream()
                .map(submission -> submission.get().exceptionally(error -> toProblem(exchange, error)))
                .toList();
        memory.keepUntil(CompletableFuture.allOf(results.toArray(CompletableFuture<?>[]::new)), bytes);
        return results;
    }

    private static Json toProblem(Exchange exchange, Throwable error) {
        return new Json().put("problem", Exchange.problemOf(exchange.request(), error).body);
    }

    private AppendRequestBuilder encode(Exchange exchange, SessionBatch batch) {
        ByteBuffer body = batch.body();
        AppendRequestBuilder builder = send.begin(exchange.client(), batch.topic(), body.remaining());
        builder.expectOwnBatch();
        builder.inSession(batch.session(), batch.request());
        builder.after(batch.previous());
        SendRequests.readBatch(new ByteReader(body.array(), body.position(), body.remaining()), message -> {
            // The ids of delayed messages would make the response large.
            if (MessageCodec.hasDelay(message)) {
                throw new InvalidMessageException(null, "a batch with delayed messages needs a request of its own");
            }
            builder.add(message);
        });
        return builder;
    }
}
