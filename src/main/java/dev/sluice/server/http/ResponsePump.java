package dev.sluice.server.http;

import io.vertx.core.AsyncResult;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerResponse;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Writes a {@link ResponseStream} to its response, with backpressure. Confined to the connection's event loop. */
final class ResponsePump {
    /** Below the limit of connections, so that readers cannot lock senders out. */
    private static final int MAX_STREAMS = 1_500;

    private static final Semaphore STREAMS = new Semaphore(MAX_STREAMS);

    private final Exchange exchange;
    private final HttpServerResponse response;
    private final ResponseStream stream;
    private final AtomicBoolean woken = new AtomicBoolean();
    private Runnable stopHeartbeat = () -> {};
    private boolean asleep;
    private boolean finished;

    ResponsePump(Exchange exchange, HttpServerResponse response, ResponseStream stream) {
        this.exchange = exchange;
        this.response = response;
        this.stream = stream;
    }

    void start() {
        if (!STREAMS.tryAcquire()) {
            stream.close();
            throw new ProblemException(
                    503, "the agent is serving " + MAX_STREAMS + " readers and watchers, which is the limit");
        }
        ConnectionLimits.setStreaming(exchange.request().connection(), true);
        try {
            open();
        } catch (RuntimeException e) {
            finish();
            throw e;
        }
    }

    private void open() {
        stream.open(this::wake);
        if (stream.heartbeatMillis() > 0) {
            Vertx vertx = exchange.context().owner();
            long timer = vertx.setPeriodic(stream.heartbeatMillis(), unused -> {
                stream.onHeartbeat();
                wake();
            });
            stopHeartbeat = () -> vertx.cancelTimer(timer);
        }
        if (response.closed()) {
            finish();
            return;
        }
        response.closeHandler(unused -> finish());
        pull();
    }

    private void wake() {
        if (!woken.getAndSet(true)) {
            exchange.context().runOnContext(unused -> resume());
        }
    }

    private void resume() {
        if (asleep && woken.get()) {
            asleep = false;
            pull();
        }
    }

    private void pull() {
        if (!finished) {
            woken.set(false);
            exchange.context()
                    .<byte @Nullable []>executeBlocking(stream::next, false)
                    .onComplete(this::push);
        }
    }

    private void push(AsyncResult<byte @Nullable []> part) {
        if (finished) {
            return;
        }
        byte[] bytes = part.result();
        if (part.failed()) {
            finish();
            Exchange.fail(exchange.request(), part.cause());
        } else if (bytes == null) {
            finish();
            response.end();
        } else if (bytes.length > 0) {
            response.write(Exchange.wrap(bytes)).onSuccess(written -> pull());
        } else {
            if (!response.headWritten()) {
                response.writeHead();
            }
            asleep = true;
            resume();
        }
    }

    private void finish() {
        if (!finished) {
            finished = true;
            stopHeartbeat.run();
            STREAMS.release();
            ConnectionLimits.setStreaming(exchange.request().connection(), false);
            stream.close();
        }
    }
}
