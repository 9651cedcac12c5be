package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.tls.PemTls;
import dev.sluice.runtime.HostLookup;
import dev.sluice.runtime.TimeSource;
import dev.sluice.upstream.Traffic;
import dev.sluice.upstream.UpstreamException;
import dev.sluice.upstream.UpstreamException.Scope;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.netty.handler.timeout.ReadTimeoutException;
import io.netty.handler.timeout.ReadTimeoutHandler;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.jspecify.annotations.Nullable;

/**
 * Makes one GET request of Pulsar's web service on each connection. The stock client's HTTP lookup would neither count
 * its bytes nor limit the size of an answer. Confined to the I/O thread.
 */
final class WebServiceClient {
    private static final int MAX_RESPONSE_BYTES = 64 << 10;

    record Response(HttpResponseStatus status, @Nullable String location, ByteBuffer body) {}

    private final ClusterSettings cluster;
    final Traffic traffic;
    private final EventLoop loop;

    WebServiceClient(ClusterSettings cluster, Traffic traffic, EventLoop loop) {
        this.cluster = cluster;
        this.traffic = traffic;
        this.loop = loop;
    }

    /** Tries each address of the server's name, until one accepts the connection. */
    CompletableFuture<Response> get(InetSocketAddress server, String target, @Nullable String token) {
        FullHttpRequest request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, target);
        request.headers().set(HttpHeaderNames.HOST, server.getHostString() + ":" + server.getPort());
        request.headers().set(HttpHeaderNames.ACCEPT, "application/json");
        if (token != null) {
            request.headers().set(HttpHeaderNames.AUTHORIZATION, "Bearer " + token);
            // Without this, a broker that allows anonymous clients takes a bad token for none.
            request.headers().set("X-Pulsar-Auth-Method-Name", "token");
        }
        return HostLookup.resolve(server.getHostString())
                .thenComposeAsync(addresses -> connect(server, addresses), loop)
                .thenCompose(channel -> {
                    ResponseHandler handler = new ResponseHandler();
                    channel.pipeline().addLast(handler);
                    var unused = channel.writeAndFlush(request);
                    return handler.response.whenComplete((response, error) -> close(channel));
                });
    }

    private static void close(Channel channel) {
        var unused = channel.close();
    }

    private CompletableFuture<Channel> connect(InetSocketAddress server, List<InetAddress> addresses) {
        SslHandler tls = cluster.credentials().tls() ? newTlsHandler(server) : null;
        CompletableFuture<Channel> connected = new CompletableFuture<>();
        ChannelFuture attempt = new Bootstrap()
                .group(loop)
                .channelFactory(NioSocketChannel::new)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) cluster.requestTimeoutMillis())
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        // These two are below TLS, so that they see the bytes and the progress of its handshake.
                        channel.pipeline()
                                .addLast(new SocketProgress(traffic, TimeSource.SYSTEM::monotonic))
                                .addLast(new ReadTimeoutHandler(cluster.requestTimeoutMillis(), TimeUnit.MILLISECONDS));
                        if (tls != null) {
                            channel.pipeline().addLast(tls);
                        }
                        channel.pipeline().addLast(new HttpClientCodec(), new HttpObjectAggregator(MAX_RESPONSE_BYTES));
                    }
                })
                .connect(addresses.get(0), server.getPort());
        var unused = attempt.addListener(done -> {
            if (done.isSuccess()) {
                connected.complete(attempt.channel());
            } else {
                connected.completeExceptionally(done.cause());
            }
        });
        return addresses.size() == 1
                ? connected
                : connected.exceptionallyCompose(error -> connect(server, addresses.subList(1, addresses.size())));
    }

    private SslHandler newTlsHandler(InetSocketAddress server) {
        ClientConfigurationData config = PulsarClientConfig.withoutCredentials(cluster);
        SslContextBuilder tls = SslContextBuilder.forClient()
                .sslProvider(SslProvider.JDK)
                .endpointIdentificationAlgorithm(config.isTlsHostnameVerificationEnable() ? "HTTPS" : null);
        cluster.credentials().identity().map(PemTls::keyManagers).ifPresent(tls::keyManager);
        cluster.credentials().caFile().ifPresent(file -> tls.trustManager(file.certificates()));
        if (config.isTlsAllowInsecureConnection()) {
            tls.trustManager(InsecureTrustManagerFactory.INSTANCE);
        }
        try {
            SslHandler handler =
                    tls.build().newHandler(ByteBufAllocator.DEFAULT, server.getHostString(), server.getPort());
            handler.setHandshakeTimeoutMillis(0);
            return handler;
        } catch (SSLException e) {
            throw PulsarErrors.translate(e);
        }
    }

    private final class ResponseHandler extends SimpleChannelInboundHandler<FullHttpResponse> {
        final CompletableFuture<Response> response = new CompletableFuture<>();

        ResponseHandler() {
            super(FullHttpResponse.class);
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpResponse received) {
            if (received.decoderResult().isFailure()) {
                channelInactive(context);
                return;
            }
            response.complete(new Response(
                    received.status(),
                    received.headers().get(HttpHeaderNames.LOCATION),
                    ByteBuffer.wrap(ByteBufUtil.getBytes(received.content()))));
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            response.completeExceptionally(new UpstreamException(
                    Scope.LINK,
                    "the connection was closed without an HTTP answer; check the scheme and the port in "
                            + cluster.key("servers")));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            response.completeExceptionally(
                    cause instanceof ReadTimeoutException ? UpstreamException.noResponse(cluster) : cause);
        }
    }
}
