package dev.sluice.server.http;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.MemorySettings;
import dev.sluice.server.ServerTls;
import dev.sluice.server.http.transport.Channels;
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
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Limits the number of connections, and how long each may be idle. Thread-safe. */
public final class ConnectionLimits {
    private static final int MAX_CONNECTIONS = 2_000;

    /** The time allowed for a connection's first request. A header that arrives slowly does not extend it. */
    private static final int FIRST_REQUEST_SECONDS = 10;

    private static final int IDLE_SECONDS = 300;
    private static final String VERTX_IDLE_HANDLER = "idle";
    private static final AttributeKey<Boolean> ADMITTED = AttributeKey.valueOf("sluice-counted");

    private static final AttributeKey<Boolean> REFUSED = AttributeKey.valueOf("sluice-refused");
    private static final int LINGER_SECONDS = 2;

    private final AtomicInteger open = new AtomicInteger();
    private final int maxConnections;

    ConnectionLimits(MemorySettings memory) {
        maxConnections = memory.scaleDown(MAX_CONNECTIONS);
    }

    static void configure(HttpServerOptions options, LiveSettings settings) {
        options.setIdleTimeout(FIRST_REQUEST_SECONDS).setIdleTimeoutUnit(TimeUnit.SECONDS);
        // Only keep-alive detects that the reader of a quiet topic has lost power.
        options.setTcpKeepAlive(true);
        options.setPerFrameWebSocketCompressionSupported(false).setPerMessageWebSocketCompressionSupported(false);
        ServerTls.configure(options, settings);
    }

    private static boolean isAdmitted(HttpConnection connection) {
        return Channels.of(connection).hasAttr(ADMITTED);
    }

    /** Admits a connection whose request has been authorized, unless the limit of connections is reached. */
    void admit(HttpConnection connection, Handler<HttpServerRequest> laterRequests) {
        if (isAdmitted(connection)) {
            return;
        }
        if (open.incrementAndGet() > maxConnections) {
            open.decrementAndGet();
            throw new ProblemException(503, "the agent has " + maxConnections + " connections, which is the limit");
        }
        Channel channel = Channels.of(connection);
        channel.attr(ADMITTED).set(true);
        channel.closeFuture().addListener(closed -> open.decrementAndGet());
        setIdleTimeout(connection, IDLE_SECONDS);
        ((HttpServerConnection) connection).handler(laterRequests);
    }

    /**
     * Arranges to close the connection after an error response, in two cases. After a refused POST, the requests
     * pipelined behind it must not be stored ahead of its retry. And a connection that was never admitted must not stay
     * open.
     */
    static void closeIfRefused(HttpServerRequest request) {
        if (request.method().equals(HttpMethod.POST) || !isAdmitted(request.connection())) {
            Channel channel = Channels.of(request.connection());
            channel.attr(REFUSED).set(true);
            request.response().putHeader(HttpHeaders.CONNECTION, HttpHeaders.CLOSE);
            // Closing while the body is still arriving would reset the connection before the sender reads the response.
            var unused =
                    channel.eventLoop().schedule(() -> request.connection().close(), LINGER_SECONDS, TimeUnit.SECONDS);
            request.resume();
        }
    }

    static boolean isRefused(HttpConnection connection) {
        return Channels.of(connection).hasAttr(REFUSED);
    }

    /** Turns the idle timeout off during a stream, since a reader may follow a quiet topic indefinitely. */
    static void setStreaming(HttpConnection connection, boolean streaming) {
        setIdleTimeout(connection, streaming ? 0 : IDLE_SECONDS);
    }

    private static void setIdleTimeout(HttpConnection connection, int seconds) {
        Channel channel = Channels.of(connection);
        if (channel.isActive() && channel.pipeline().get(VERTX_IDLE_HANDLER) != null) {
            channel.pipeline().replace(VERTX_IDLE_HANDLER, VERTX_IDLE_HANDLER, new IdleStateHandler(0, 0, seconds));
        }
    }
}
