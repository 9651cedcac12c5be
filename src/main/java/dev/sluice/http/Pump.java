package dev.sluice.http;

import io.vertx.core.AsyncResult;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerResponse;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Moves a feed to a response. It belongs to the connection's event loop. */
final class Pump {
    /** Fewer than there are connections, so that readers cannot keep senders out. */
    private static final int MAX_STREAMS = 1_500;

    private static final Semaphore STREAMS = new Semaphore(MAX_STREAMS);

    private final Exchange exchange;
    private final HttpServerResponse response;
    private final Feed feed;
    private final AtomicBoolean woken = new AtomicBoolean();
    private Runnable stopHeartbeat = () -> {};
    private boolean asleep;
    private boolean over;

    Pump(Exchange exchange, HttpServerResponse response, Feed feed) {
        this.exchange = exchange;
        this.response = response;
        this.feed = feed;
    }

    void start() {
        if (!STREAMS.tryAcquire()) {
            feed.close();
            throw new Problem(503, "the agent is serving " + MAX_STREAMS + " readers and watchers, which is the limit");
        }
        Connections.streaming(exchange.request().connection(), true);
        try {
            open();
        } catch (RuntimeException e) {
            finish();
            throw e;
        }
    }

    private void open() {
        feed.open(this::wake);
        if (feed.heartbeatMillis() > 0) {
            Vertx vertx = exchange.context().owner();
            long timer = vertx.setPeriodic(feed.heartbeatMillis(), unused -> {
                feed.beat();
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
        if (!over) {
            woken.set(false);
            exchange.context()
                    .<byte @Nullable []>executeBlocking(feed::next, false)
                    .onComplete(this::push);
        }
    }

    private void push(AsyncResult<byte @Nullable []> piece) {
        if (over) {
            return;
        }
        byte[] bytes = piece.result();
        if (piece.failed()) {
            finish();
            Exchange.fail(exchange.request(), piece.cause());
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
        if (!over) {
            over = true;
            stopHeartbeat.run();
            STREAMS.release();
            Connections.streaming(exchange.request().connection(), false);
            feed.close();
        }
    }
}
