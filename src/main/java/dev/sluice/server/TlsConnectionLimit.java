package dev.sluice.server;

import dev.sluice.config.Settings;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Limits the connections of a TLS port as they are accepted. Each takes 15 to 30 KiB, and the listeners count it only
 * once its handshake is complete.
 */
public final class TlsConnectionLimit extends ChannelInboundHandlerAdapter {
    /** The HTTP port takes one connection for each of these in the budget, which leaves most of it to other work. */
    private static final int BUDGET_BYTES_PER_CONNECTION = 80 << 10;

    /** The Kafka port takes these besides its own limit, so that the listener can log why it turns a client away. */
    private static final int SPARE_KAFKA_CONNECTIONS = 64;

    private final long limit;
    private final AtomicInteger open = new AtomicInteger();

    private TlsConnectionLimit(long limit) {
        this.limit = limit;
    }

    /** Does nothing without TLS. */
    public static void install(Channel listening, Settings settings) {
        if (settings.access().tls().isPresent()) {
            boolean isKafka = ((InetSocketAddress) listening.localAddress()).getPort()
                    == settings.kafka().port();
            listening
                    .pipeline()
                    .addFirst(new TlsConnectionLimit(
                            isKafka
                                    ? settings.kafka().maxConnections() + SPARE_KAFKA_CONNECTIONS
                                    : settings.memory().maxBytes() / BUDGET_BYTES_PER_CONNECTION));
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        Channel accepted = (Channel) message;
        if (open.get() >= limit) {
            // A channel that has no event loop yet cannot be closed in the ordinary way.
            accepted.unsafe().closeForcibly();
            return;
        }
        open.incrementAndGet();
        var unused = accepted.closeFuture().addListener(closed -> open.decrementAndGet());
        context.fireChannelRead(accepted);
    }
}
