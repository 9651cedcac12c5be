package dev.sluice.server;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.runtime.Heap;
import dev.sluice.server.access.RefusalLog;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;

/** Closes a port's new connections as they are accepted, if there is no memory for them. */
public final class AcceptLimit extends ChannelInboundHandlerAdapter {
    /** With TLS, the HTTP port takes one connection for each of these in the budget. */
    private static final int BUDGET_BYTES_PER_TLS_CONNECTION = 80 << 10;

    /**
     * The Kafka and MQTT ports take these besides their own limits, so that they can log why they turn a client away.
     */
    private static final long SPARE_CONNECTIONS = 64;

    /** A port takes these even if the memory is used up, so that another port's clients cannot lock everyone out. */
    private static final int GUARANTEED_CONNECTIONS = 64;

    private final int port;
    private final LiveSettings settings;
    private final RefusalLog refusals;
    private final AtomicInteger open = new AtomicInteger();

    private AcceptLimit(int port, LiveSettings settings) {
        this.port = port;
        this.settings = settings;
        this.refusals = new RefusalLog("port " + port);
    }

    public static void install(Channel listening, LiveSettings settings) {
        int port = ((InetSocketAddress) listening.localAddress()).getPort();
        listening.pipeline().addFirst(new AcceptLimit(port, settings));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        Channel accepted = (Channel) message;
        Settings current = settings.get();
        if (current.access().tls().isPresent() && open.get() >= maxTlsConnections(current)) {
            refuse(accepted, "it has " + maxTlsConnections(current) + " TLS connections, which is the limit");
        } else if (open.get() >= GUARANTEED_CONNECTIONS && !Heap.hasRoomForConnection()) {
            refuse(accepted, "sluice.max-memory has no room for another connection");
        } else {
            open.incrementAndGet();
            var unused = accepted.closeFuture().addListener(closed -> open.decrementAndGet());
            context.fireChannelRead(accepted);
        }
    }

    /** A TLS connection takes 15 to 30 KiB, and the listeners count it only once its handshake is complete. */
    private long maxTlsConnections(Settings current) {
        if (port == current.kafka().port()) {
            return current.kafka().maxConnections() + SPARE_CONNECTIONS;
        }
        return current.mqtt().enabled() && port == current.mqtt().port()
                ? current.mqtt().maxConnections() + SPARE_CONNECTIONS
                : current.memory().maxConnections(BUDGET_BYTES_PER_TLS_CONNECTION);
    }

    private void refuse(Channel accepted, String reason) {
        refusals.log(accepted.remoteAddress(), reason);
        // A channel that has no event loop yet cannot be closed in the ordinary way.
        accepted.unsafe().closeForcibly();
    }
}
