package dev.sluice.server.http.transport;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.util.AttributeKey;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.net.impl.ConnectionBase;
import java.util.function.Consumer;

/** Reaches the Netty channels behind the HTTP server, for which Vert.x and Quarkus have no public interface. */
public final class Channels {
    private static final AttributeKey<Boolean> WATCHED = AttributeKey.valueOf("sluice-watched");

    private Channels() {}

    public static Channel of(HttpConnection connection) {
        return ((ConnectionBase) connection).channel();
    }

    /**
     * Runs the action for each later connection, on its event loop and before it is read. Only the first call counts.
     */
    static void onAccept(Channel listening, Consumer<Channel> action) {
        if (listening.attr(WATCHED).setIfAbsent(true) != null) {
            return;
        }
        ChannelHandler onRegistered = new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel accepted) {
                action.accept(accepted);
            }
        };
        listening.pipeline().addFirst(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object accepted) {
                ((Channel) accepted).pipeline().addFirst(onRegistered);
                context.fireChannelRead(accepted);
            }
        });
    }
}
