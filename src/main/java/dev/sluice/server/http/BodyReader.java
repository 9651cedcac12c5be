package dev.sluice.server.http;

import dev.sluice.runtime.BufferPool;
import dev.sluice.runtime.ListenerBudget;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;

/**
 * Reads request bodies within a memory budget. A small body is read at once. A large body stays unread until it is
 * granted a share of the budget, so that TCP slows its sender down, and keeps that share until it is stored.
 */
final class BodyReader {
    static final int MAX_BYTES = 32 << 20;
    private static final int SMALL_BYTES = 64 << 10;
    /**
     * While other bodies wait, a body must grow by its share divided by this number between two checks, or it fails.
     */
    private static final int MIN_PROGRESS_DIVISOR = 16;

    private static final long PROGRESS_CHECK_MILLIS = 1_000;
    /** Larger bodies go to a worker thread, since checking and compressing them would stall the event loop. */
    private static final int EVENT_LOOP_BYTES = 2 << 20;

    // Two pools, so that bodies of the largest size, or of unknown size, do not delay ordinary ones.
    private final Pool ordinary = new Pool(4L * EVENT_LOOP_BYTES);
    private final Pool large = new Pool(MAX_BYTES);
    private final BufferPool buffers = new BufferPool(640 << 10);

    /** A memory budget, and the number of bodies that wait for it. */
    private record Pool(ListenerBudget budget, AtomicInteger waiting) {
        Pool(long bytes) {
            this(new ListenerBudget(bytes), new AtomicInteger());
        }
    }

    /**
     * Reads the body, and passes its array and length to {@code consumer}, which must not keep the array. Returns the
     * consumer's result.
     */
    <T> CompletionStage<T> read(Exchange exchange, BiFunction<byte[], Integer, CompletionStage<T>> consumer) {
        return new PendingBody<>(exchange, consumer).start();
    }

    private Pool poolFor(int share) {
        return share <= EVENT_LOOP_BYTES ? ordinary : large;
    }

    private static ProblemException tooLarge() {
        return new ProblemException(
                413, "a request may have at most " + MAX_BYTES + " bytes; send it in parts, as sluice send does");
    }

    /** A body that is being read. Confined to the connection's event loop. */
    private final class PendingBody<T> {
        private final Exchange exchange;
        private final HttpServerRequest request;
        private final BiFunction<byte[], Integer, CompletionStage<T>> consumer;
        private final CompletableFuture<T> result = new CompletableFuture<>();
        private byte[] bytes = new byte[0];
        private int length;
        private int contentLength;
        private boolean claimed;
        private boolean granted;
        private boolean complete;

        PendingBody(Exchange exchange, BiFunction<byte[], Integer, CompletionStage<T>> consumer) {
            this.exchange = exchange;
            this.request = exchange.request();
            this.consumer = consumer;
        }

        CompletionStage<T> start() {
            String header = request.getHeader(HttpHeaders.CONTENT_LENGTH);
            long announced = header == null ? 0 : QueryParameters.notNegative("Content-Length", header);
            if (announced > MAX_BYTES) {
                throw tooLarge();
            }
            String encoding = request.getHeader(HttpHeaders.CONTENT_ENCODING);
            if (encoding != null && !encoding.equalsIgnoreCase("identity")) {
                throw new ProblemException(415, "the body is compressed; send it as it is, without Content-Encoding");
            }
            contentLength = (int) announced;
            if (exchange.headerStartsWith(HttpHeaders.EXPECT, "100-continue")) {
                request.response().writeContinue();
            }
            request.handler(this::append).endHandler(unused -> end()).exceptionHandler(cause -> failIfIncomplete());
            // If other bodies are waiting, this one joins the queue only after its first bytes have arrived.
            if (contentLength > SMALL_BYTES && poolFor(contentLength).waiting.get() == 0) {
                claimMemory(contentLength);
            } else {
                request.resume();
            }
            return result;
        }

        private void claimMemory(int share) {
            claimed = true;
            request.pause();
            Pool pool = poolFor(share);
            pool.waiting.incrementAndGet();
            pool.budget.reserve(share, () -> {
                pool.waiting.decrementAndGet();
                exchange.context().runOnContext(unused -> {
                    var released = result.whenComplete((value, error) -> pool.budget.release(share));
                    if (request.response().closed()) {
                        failIfIncomplete();
                    } else if (!released.isDone()) {
                        granted = true;
                        enforceProgress(share);
                        request.resume();
                    }
                });
            });
        }

        private void enforceProgress(int share) {
            int[] previousLength = {length};
            Vertx vertx = exchange.context().owner();
            long timer = vertx.setPeriodic(PROGRESS_CHECK_MILLIS, unused -> {
                if (!complete
                        && length - previousLength[0] < share / MIN_PROGRESS_DIVISOR
                        && poolFor(share).waiting.get() > 0) {
                    bytes = new byte[0];
                    result.completeExceptionally(new ProblemException(
                            503, "the body came too slowly while others were waiting; send less at once"));
                }
                previousLength[0] = length;
            });
            var unused = result.whenComplete((value, error) -> vertx.cancelTimer(timer));
        }

        private void append(Buffer part) {
            int needed = length + part.length();
            if (needed > MAX_BYTES) {
                result.completeExceptionally(tooLarge());
            }
            if (result.isDone()) {
                bytes = new byte[0];
                return;
            }
            if (needed > bytes.length) {
                byte[] larger = buffers.acquire(
                        contentLength >= needed && (granted || contentLength <= SMALL_BYTES)
                                ? contentLength
                                : Math.min(MAX_BYTES, Math.max(needed, 2 * length)));
                System.arraycopy(bytes, 0, larger, 0, length);
                bytes = larger;
            }
            part.getBytes(bytes, length);
            length = needed;
            if (length > SMALL_BYTES && !claimed) {
                claimMemory(contentLength > 0 ? contentLength : MAX_BYTES);
            }
        }

        private void failIfIncomplete() {
            if (!complete) {
                result.completeExceptionally(new ProblemException(400, "the body was cut off"));
            }
        }

        private void end() {
            complete = true;
            if (result.isDone()) {
                return;
            }
            if (length > EVENT_LOOP_BYTES) {
                exchange.context().executeBlocking(this::consume, false);
            } else {
                consume();
            }
        }

        private CompletionStage<T> consume() {
            byte[] body = bytes;
            bytes = new byte[0];
            return CompletableFuture.completedStage(body)
                    .thenCompose(whole -> {
                        CompletionStage<T> outcome = consumer.apply(whole, length);
                        buffers.release(whole);
                        return outcome;
                    })
                    .whenComplete((value, error) -> {
                        if (error == null) {
                            result.complete(value);
                        } else {
                            result.completeExceptionally(error);
                        }
                    });
        }
    }
}
