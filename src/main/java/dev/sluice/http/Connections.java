package dev.sluice.http;

import dev.sluice.config.Access;
import dev.sluice.config.Pem;
import io.netty.channel.Channel;
import io.netty.handler.timeout.IdleStateHandler;
import io.netty.util.AttributeKey;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.impl.ConnectionBase;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Bounds how many connections there are, and how long one may do nothing. Any event loop may call it. */
public final class Connections {
    static final int MAX_CONNECTIONS = 2_000;

    /** A header that trickles in counts as silence. */
    private static final int FIRST_REQUEST_SECONDS = 10;

    private static final int IDLE_SECONDS = 300;
    private static final String VERTX_IDLE_HANDLER = "idle";
    private static final AttributeKey<Boolean> COUNTED = AttributeKey.valueOf("sluice-counted");

    private final AtomicInteger open = new AtomicInteger();

    Connections() {}

    public static void configure(HttpServerOptions options, Access access) {
        options.setIdleTimeout(FIRST_REQUEST_SECONDS).setIdleTimeoutUnit(TimeUnit.SECONDS);
        // Nothing else would notice that a reader of a quiet topic has lost its power.
        options.setTcpKeepAlive(true);
        access.tls().ifPresent(tls -> Pem.secure(options, tls));
    }

    static boolean isAdmitted(HttpConnection connection) {
        return channel(connection).hasAttr(COUNTED);
    }

    /** Takes in a connection whose request has passed the gate, if there is room for it. */
    void admit(HttpConnection connection) {
        if (isAdmitted(connection)) {
            return;
        }
        if (open.incrementAndGet() > MAX_CONNECTIONS) {
            open.decrementAndGet();
            throw new Problem(503, "the agent has " + MAX_CONNECTIONS + " connections, which is the limit");
        }
        Channel channel = channel(connection);
        channel.attr(COUNTED).set(true);
        channel.closeFuture().addListener(closed -> open.decrementAndGet());
        allowSilence(connection, IDLE_SECONDS);
    }

    /** A reader may follow a quiet topic for as long as it likes. */
    static void streaming(HttpConnection connection, boolean streaming) {
        allowSilence(connection, streaming ? 0 : IDLE_SECONDS);
    }

    private static void allowSilence(HttpConnection connection, int seconds) {
        Channel channel = channel(connection);
        if (channel.isActive() && channel.pipeline().get(VERTX_IDLE_HANDLER) != null) {
            channel.pipeline().replace(VERTX_IDLE_HANDLER, VERTX_IDLE_HANDLER, new IdleStateHandler(0, 0, seconds));
        }
    }

    private static Channel channel(HttpConnection connection) {
        return ((ConnectionBase) connection).channel();
    }
}
