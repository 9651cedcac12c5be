package dev.sluice.server.http;

import dev.sluice.runtime.Registration;
import dev.sluice.server.ConnectionMemory;
import dev.sluice.server.RequestMemory;
import dev.sluice.server.SlowClientDetector;
import dev.sluice.server.http.transport.AnswerMemory;
import dev.sluice.server.http.transport.BodyWriter;
import dev.sluice.server.http.transport.Channels;
import dev.sluice.server.http.transport.ResponsePart;
import dev.sluice.server.http.transport.ResponseStream;
import io.netty.channel.Channel;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerResponse;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Writes a {@link ResponseStream} to its response: it reserves memory, has a reader thread produce one part, writes
 * that part as fast as the client reads, and repeats. Confined to the connection's event loop, except for {@link
 * #produce}.
 */
final class ResponsePump {
    /** How long an answer may keep its request's memory while others wait for it. */
    private static final long MAX_CONTENDED_NANOS = TimeUnit.SECONDS.toNanos(30);

    private final Exchange exchange;
    private final HttpServerResponse response;
    private final Channel channel;
    private final ResponseStream stream;
    private final boolean hasOnePart;
    private final AnswerMemory memory;
    private final SlowClientDetector stall;
    private final BodyWriter writer;
    private final AtomicBoolean woken = new AtomicBoolean();
    private final @Nullable RequestMemory requestMemory;
    private long uncontendedAtNanos = System.nanoTime();
    private Runnable stopHeartbeat = () -> {};
    private Registration revocation = () -> {};
    private boolean asleep;
    private boolean streamEnded;
    private boolean finished;

    private ResponsePump(Exchange exchange, ResponseStream stream, boolean hasOnePart) {
        this.exchange = exchange;
        this.response = exchange.request().response();
        this.channel = Channels.of(exchange.request().connection());
        this.stream = stream;
        this.hasOnePart = hasOnePart;
        this.requestMemory = stream.requestMemory();
        this.memory = exchange.answers().newMemory(exchange.request().path());
        this.stall = new SlowClientDetector(channel.eventLoop(), this::isMemoryWanted, this::abort);
        this.writer = new BodyWriter(exchange.request(), stall::transferred);
    }

    /** Sends a body of any number of parts. */
    static void stream(Exchange exchange, ResponseStream stream) {
        if (!exchange.answers().streams().tryAcquire()) {
            stream.close();
            throw new ProblemException(
                    503,
                    "the agent is serving " + exchange.answers().maxStreams()
                            + " readers and watchers, which is the limit");
        }
        ConnectionLimits.setStreaming(exchange.request().connection(), true);
        ResponsePump pump = new ResponsePump(exchange, stream, false);
        try {
            pump.openStream();
        } catch (RuntimeException e) {
            pump.finish();
            throw e;
        }
    }

    /** Sends a body that a reader thread produces once there is memory for it. */
    static void sendLater(Exchange exchange, Supplier<ResponsePart> body) {
        ResponsePump pump = new ResponsePump(exchange, body::get, true);
        if (pump.watchConnection()) {
            pump.pull(true);
        }
    }

    /**
     * Sends a body that exists already.
     *
     * @param again produces the body anew. If memory is short, the given one is then dropped.
     */
    static void send(Exchange exchange, ResponsePart body, @Nullable Supplier<ResponsePart> again) {
        ResponsePump pump = new ResponsePump(exchange, again == null ? () -> null : again::get, true);
        if (!pump.watchConnection()) {
            return;
        }
        if (again == null) {
            pump.memory.hold(body);
        } else if (!pump.memory.tryHold(body)) {
            pump.pull(true);
            return;
        }
        pump.push(body);
    }

    private void openStream() {
        revocation = Authorizer.sessionOf(exchange.request())
                .onRevoked(() -> exchange.context().runOnContext(unused -> revoke()));
        stream.open(this::wake);
        if (stream.heartbeatMillis() > 0) {
            Vertx vertx = exchange.context().owner();
            long timer = vertx.setPeriodic(stream.heartbeatMillis(), unused -> {
                stream.onHeartbeat();
                wake();
            });
            stopHeartbeat = () -> vertx.cancelTimer(timer);
        }
        if (watchConnection()) {
            pull(true);
        }
    }

    /** Returns false if the connection has closed already. */
    private boolean watchConnection() {
        if (response.closed()) {
            finish();
        } else {
            response.closeHandler(unused -> finish());
        }
        return !finished;
    }

    private void wake() {
        if (!woken.getAndSet(true)) {
            exchange.context().runOnContext(unused -> resume());
        }
    }

    private void resume() {
        if (asleep && woken.get()) {
            asleep = false;
            pull(true);
        }
    }

    private void pull(boolean urgent) {
        if (!finished) {
            woken.set(false);
            produceOnReader(urgent);
        }
    }

    private void produceOnReader(boolean urgent) {
        Answers answers = exchange.answers();
        (stream.isSearching() ? answers.searcher() : answers.readers()).execute(() -> produce(urgent));
    }

    private void produce(boolean urgent) {
        // A holder of the large pool must not wait for memory, and so has reserved enough for its answer as well.
        boolean isCovered = requestMemory != null && requestMemory.isLarge();
        try {
            if (isCovered || memory.reserve(urgent, () -> produceOnReader(urgent))) {
                ResponsePart part = stream.next();
                if (part != null && !isCovered) {
                    memory.hold(part);
                }
                exchange.context().runOnContext(unused -> push(part));
            }
        } catch (RuntimeException | Error e) {
            exchange.context().runOnContext(unused -> {
                finish();
                Exchange.fail(exchange.request(), e);
            });
        }
    }

    private void push(@Nullable ResponsePart produced) {
        if (finished) {
            return;
        }
        boolean last = produced == null || hasOnePart || stream.isFinished();
        ResponsePart part = produced == null ? new ResponsePart() : produced;
        boolean idle = part.isEmpty() && !stream.isSearching();
        if (last) {
            // The connection's next request may start as soon as the last piece is written.
            endStream();
        }
        stall.start(part.memoryBytes());
        writer.write(part, last).onComplete(written -> {
            stall.stop();
            memory.release();
            if (written.failed() || hasKeptRequestMemoryTooLong()) {
                abort();
            } else if (last) {
                finish();
            } else if (idle) {
                asleep = true;
                resume();
            } else {
                pull(false);
            }
        });
    }

    private boolean isMemoryWanted() {
        return memory.isWanted() || (requestMemory != null && requestMemory.isWanted());
    }

    private boolean hasKeptRequestMemoryTooLong() {
        if (requestMemory == null || streamEnded) {
            return false;
        }
        if (!requestMemory.isWanted()) {
            uncontendedAtNanos = System.nanoTime();
        }
        return System.nanoTime() - uncontendedAtNanos > MAX_CONTENDED_NANOS;
    }

    private void revoke() {
        if (!streamEnded) {
            abort();
        }
    }

    private void abort() {
        finish();
        ConnectionMemory.abort(channel);
    }

    private void endStream() {
        if (!streamEnded && !hasOnePart) {
            stopHeartbeat.run();
            revocation.close();
            exchange.answers().streams().release();
            ConnectionLimits.setStreaming(exchange.request().connection(), false);
            stream.close();
        }
        streamEnded = true;
    }

    private void finish() {
        finished = true;
        stall.cancel();
        memory.close();
        endStream();
    }
}
