package dev.sluice.http;

import dev.sluice.intake.Budget;
import dev.sluice.store.Scratch;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;

/**
 * Reads request bodies within a budget of memory. A small one is read at once. A large one waits its turn, unread, so
 * that TCP holds its sender back, and keeps its share until it is stored.
 */
final class Bodies {
    static final int MAX_BYTES = 32 << 20;
    private static final int SMALL_BYTES = 64 << 10;
    /** While others wait, a sender must bring this part of its share between two looks, or give the share back. */
    private static final int LEAST_PART = 16;

    private static final long LOOK_MILLIS = 1_000;
    /** Beyond this, checking and compressing a body would keep other connections of the event loop waiting. */
    private static final int EVENT_LOOP_BYTES = 2 << 20;

    // Apart, so that bodies of the largest size, or of unknown size, hold up no ordinary ones.
    private final Line ordinary = new Line(4L * EVENT_LOOP_BYTES);
    private final Line large = new Line(MAX_BYTES);
    private final Scratch scratch = new Scratch(640 << 10);

    /** A budget, and how many wait for it. */
    private record Line(Budget budget, AtomicInteger waiting) {
        Line(long bytes) {
            this(new Budget(bytes), new AtomicInteger());
        }
    }

    /** Reads the body, gives its array and length to {@code use}, which must not keep the array, and completes as the result of that does. */
    <T> CompletionStage<T> read(Exchange exchange, BiFunction<byte[], Integer, CompletionStage<T>> use) {
        return new Body<>(exchange, use).start();
    }

    private Line lineFor(int share) {
        return share <= EVENT_LOOP_BYTES ? ordinary : large;
    }

    private static Problem tooLarge() {
        return new Problem(
                413, "a request may have at most " + MAX_BYTES + " bytes; send it in parts, as sluice send does");
    }

    /** One body. It belongs to the connection's event loop. */
    private final class Body<T> {
        private final Exchange exchange;
        private final HttpServerRequest request;
        private final BiFunction<byte[], Integer, CompletionStage<T>> use;
        private final CompletableFuture<T> result = new CompletableFuture<>();
        private byte[] bytes = new byte[0];
        private int length;
        private int declared;
        private boolean claimed;
        private boolean granted;
        private boolean complete;

        Body(Exchange exchange, BiFunction<byte[], Integer, CompletionStage<T>> use) {
            this.exchange = exchange;
            this.request = exchange.request();
            this.use = use;
        }

        CompletionStage<T> start() {
            String header = request.getHeader(HttpHeaders.CONTENT_LENGTH);
            long announced = header == null ? 0 : Query.notNegative("Content-Length", header);
            if (announced > MAX_BYTES) {
                throw tooLarge();
            }
            String coding = request.getHeader(HttpHeaders.CONTENT_ENCODING);
            if (coding != null && !coding.equalsIgnoreCase("identity")) {
                throw new Problem(415, "the body is compressed; send it as it is, without Content-Encoding");
            }
            declared = (int) announced;
            if (exchange.names(HttpHeaders.EXPECT, "100-continue")) {
                request.response().writeContinue();
            }
            request.handler(this::append).endHandler(unused -> end()).exceptionHandler(cause -> cutOff());
            // To get in line behind others, a sender must first show that it is sending.
            if (declared > SMALL_BYTES && lineFor(declared).waiting.get() == 0) {
                waitForRoom(declared);
            } else {
                request.resume();
            }
            return result;
        }

        private void waitForRoom(int share) {
            claimed = true;
            request.pause();
            Line line = lineFor(share);
            line.waiting.incrementAndGet();
            line.budget.claim(share, () -> {
                line.waiting.decrementAndGet();
                exchange.context().runOnContext(unused -> {
                    var released = result.whenComplete((value, error) -> line.budget.release(share));
                    if (request.response().closed()) {
                        cutOff();
                    } else if (!released.isDone()) {
                        granted = true;
                        watch(share);
                        request.resume();
                    }
                });
            });
        }

        private void watch(int share) {
            int[] earlier = {length};
            Vertx vertx = exchange.context().owner();
            long timer = vertx.setPeriodic(LOOK_MILLIS, unused -> {
                if (!complete
                        && length - earlier[0] < share / LEAST_PART
                        && lineFor(share).waiting.get() > 0) {
                    bytes = new byte[0];
                    result.completeExceptionally(
                            new Problem(503, "the body came too slowly while others were waiting; send less at once"));
                }
                earlier[0] = length;
            });
            var unused = result.whenComplete((value, error) -> vertx.cancelTimer(timer));
        }

        private void append(Buffer chunk) {
            int needed = length + chunk.length();
            if (needed > MAX_BYTES) {
                result.completeExceptionally(tooLarge());
            }
            if (result.isDone()) {
                bytes = new byte[0];
                return;
            }
            if (needed > bytes.length) {
                byte[] larger = scratch.take(
                        declared >= needed && (granted || declared <= SMALL_BYTES)
                                ? declared
                                : Math.min(MAX_BYTES, Math.max(needed, 2 * length)));
                System.arraycopy(bytes, 0, larger, 0, length);
                bytes = larger;
            }
            chunk.getBytes(bytes, length);
            length = needed;
            if (length > SMALL_BYTES && !claimed) {
                waitForRoom(declared > 0 ? declared : MAX_BYTES);
            }
        }

        private void cutOff() {
            if (!complete) {
                result.completeExceptionally(new Problem(400, "the body was cut off"));
            }
        }

        private void end() {
            complete = true;
            if (result.isDone()) {
                return;
            }
            if (length > EVENT_LOOP_BYTES) {
                exchange.context().executeBlocking(this::hand, false);
            } else {
                hand();
            }
        }

        private CompletionStage<T> hand() {
            byte[] body = bytes;
            bytes = new byte[0];
            return CompletableFuture.completedStage(body)
                    .thenCompose(whole -> {
                        CompletionStage<T> outcome = use.apply(whole, length);
                        scratch.give(whole);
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
