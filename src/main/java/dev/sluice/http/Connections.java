package dev.sluice.http;

import dev.sluice.config.Access;
import dev.sluice.config.Pem;
import io.netty.channel.Channel;
import io.netty.handler.timeout.IdleStateHandler;
import io.netty.util.AttributeKey;
import io.vertx.core.Handler;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.impl.HttpServerConnection;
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

    private static final AttributeKey<Boolean> REFUSED = AttributeKey.valueOf("sluice-refused");
    private static final int LINGER_SECONDS = 2;

    private final AtomicInteger open = new AtomicInteger();

    Connections() {}

    public static void configure(HttpServerOptions options, Access access) {
        options.setIdleTimeout(FIRST_REQUEST_SECONDS).setIdleTimeoutUnit(TimeUnit.SECONDS);
        // Nothing else would notice that a reader of a quiet topic has lost its power.
        options.setTcpKeepAlive(true);
        options.setPerFrameWebSocketCompressionSupported(false).setPerMessageWebSocketCompressionSupported(false);
        access.tls().ifPresent(tls -> Pem.secure(options, tls));
    }

    private static boolean isAdmitted(HttpConnection connection) {
        return channel(connection).hasAttr(COUNTED);
    }

    /** Takes in a connection whose request has passed the gate, if there is room for it. */
    void admit(HttpConnection connection, Handler<HttpServerRequest> laterRequests) {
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
        ((HttpServerConnection) connection).handler(laterRequests);
    }

    /**
     * Called before an error is answered. What was pipelined behind a refused request must not be stored ahead of that
     * one's retry. And a connection that has not been let in must not stay.
     */
    static void closeIfRefused(HttpServerRequest request) {
        if (request.method().equals(HttpMethod.POST) || !isAdmitted(request.connection())) {
            Channel channel = channel(request.connection());
            channel.attr(REFUSED).set(true);
            request.response().putHeader(HttpHeaders.CONNECTION, HttpHeaders.CLOSE);
            // Closing on a body that is still arriving would cost the sender this answer.
            var unused =
                    channel.eventLoop().schedule(() -> request.connection().close(), LINGER_SECONDS, TimeUnit.SECONDS);
            request.resume();
        }
    }

    static boolean isRefused(HttpConnection connection) {
        return channel(connection).hasAttr(REFUSED);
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
