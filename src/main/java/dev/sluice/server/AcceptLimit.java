package dev.sluice.server;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.runtime.Heap;
import dev.sluice.runtime.Registration;
import dev.sluice.server.access.RefusalLog;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;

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

    // Rounded up from what an idle connection was measured to take: 4 to 6 KiB, or 15 to 30 KiB with TLS.
    private static final int CONNECTION_BYTES = 8 << 10;
    private static final int TLS_CONNECTION_BYTES = 32 << 10;

    private final RefusalLog refusals;

    /** The listeners count a TLS connection only once its handshake is complete. */
    private final LongSupplier maxTlsConnections;

    private final boolean hasTls;
    private final AtomicInteger open = new AtomicInteger();

    private AcceptLimit(String protocol, Settings initial, LongSupplier maxTlsConnections) {
        this.refusals = new RefusalLog(protocol);
        this.hasTls = initial.access().tls().isPresent();
        this.maxTlsConnections = maxTlsConnections;
    }

    public static void install(Channel listening, LiveSettings settings) {
        listening.pipeline().addFirst(forPort(((InetSocketAddress) listening.localAddress()).getPort(), settings));
    }

    private static AcceptLimit forPort(int port, LiveSettings settings) {
        Settings initial = settings.get();
        if (port == initial.kafka().port()) {
            return new AcceptLimit(
                    "Kafka", initial, () -> settings.get().kafka().maxConnections() + SPARE_CONNECTIONS);
        }
        if (initial.mqtt().enabled() && port == initial.mqtt().port()) {
            return new AcceptLimit("MQTT", initial, () -> settings.get().mqtt().maxConnections() + SPARE_CONNECTIONS);
        }
        return new AcceptLimit("HTTP", initial, () -> initial.memory().maxConnections(BUDGET_BYTES_PER_TLS_CONNECTION));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        SocketChannel accepted = (SocketChannel) message;
        if (hasTls && open.get() >= maxTlsConnections.getAsLong()) {
            refuse(accepted, "it has " + maxTlsConnections.getAsLong() + " TLS connections, which is the limit");
        } else if (open.get() >= GUARANTEED_CONNECTIONS && !Heap.hasRoomForConnection()) {
            refuse(accepted, "sluice.max-memory has no room for another connection");
        } else {
            open.incrementAndGet();
            var unused = accepted.closeFuture().addListener(closed -> open.decrementAndGet());
            accepted.pipeline()
                    .addFirst(new UntilFirstRead(
                            Heap.expectConnection(hasTls ? TLS_CONNECTION_BYTES : CONNECTION_BYTES)));
            context.fireChannelRead(accepted);
        }
    }

    private void refuse(SocketChannel accepted, String reason) {
        refusals.log(NetUtil.toSocketAddressString(accepted.remoteAddress()), reason);
        // A channel that has no event loop yet cannot be closed in the ordinary way.
        accepted.unsafe().closeForcibly();
    }

    /**
     * Keeps a connection's memory counted until its first bytes have been handled, or it closes. A port accepts faster
     * than the event loops serve, so a burst of connections could otherwise exhaust the heap before a measurement shows it.
     */
    private static final class UntilFirstRead extends ChannelInboundHandlerAdapter {
        private final Registration expected;

        UntilFirstRead(Registration expected) {
            this.expected = expected;
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            context.fireChannelRead(message);
            if (!context.isRemoved()) {
                context.pipeline().remove(this);
            }
        }

        @Override
        public void handlerRemoved(ChannelHandlerContext context) {
            expected.close();
        }
    }
}
