package dev.sluice.upstream.pulsar.client;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslHandler;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.client.impl.ConnectionPool;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.apache.pulsar.client.impl.metrics.InstrumentProvider;
import org.jspecify.annotations.Nullable;

/** The stock client's pool of connections, with Sluice's own connections, name lookups and counting of bytes. */
@SuppressWarnings("try") // The stock pool's close() is declared to throw any exception.
final class BrokerPool extends ConnectionPool {
    private final EventLoop loop;
    private final ClusterAuthentication login;
    private final @Nullable ChannelHandler readHandler;

    /** @param readHandler sees all received bytes before they are decoded */
    BrokerPool(
            InstrumentProvider metrics,
            ClientConfigurationData config,
            EventLoopGroup group,
            Supplier<ClientCnx> newConnection,
            ClusterAuthentication login,
            @Nullable ChannelHandler readHandler)
            throws PulsarClientException {
        super(
                metrics,
                config,
                group,
                newConnection,
                Optional.of(new SystemResolver(group.next())::asAddressResolver),
                null);
        this.loop = group.next();
        this.login = login;
        this.readHandler = readHandler;
    }

    @Override
    protected CompletableFuture<Channel> connectToPhysicalAddress(Channel channel, InetSocketAddress address) {
        BrokerConnection connection = channel.pipeline().get(BrokerConnection.class);
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        if (tls != null) {
            // The monitor judges the handshake by its progress.
            tls.setHandshakeTimeoutMillis(0);
        }
        if (readHandler != null) {
            channel.pipeline().addFirst(readHandler);
        }
        channel.pipeline().addFirst(connection.progress);
        return login.prepare()
                .thenComposeAsync(prepared -> super.connectToPhysicalAddress(channel, address), loop)
                .whenComplete((connected, error) -> {
                    if (error != null) {
                        var unused = channel.close();
                    }
                });
    }
}
