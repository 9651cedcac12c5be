package dev.sluice.server;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.function.BooleanSupplier;

/**
 * Closes a listening socket at the first connection that arrives once the agent is stopping. Vert.x takes a server's
 * event loops away before it closes the socket, and Netty logs an exception for each connection in between. Quarkus
 * stops its HTTP server before it tells the agent, so the agent cannot close the sockets in its own stop.
 */
public final class CloseOnShutdown extends ChannelInboundHandlerAdapter {
    private final BooleanSupplier isShuttingDown;

    public CloseOnShutdown(BooleanSupplier isShuttingDown) {
        this.isShuttingDown = isShuttingDown;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object accepted) {
        if (isShuttingDown.getAsBoolean()) {
            // A channel that has no event loop yet cannot be closed in the ordinary way.
            ((Channel) accepted).unsafe().closeForcibly();
            var unused = context.close();
        } else {
            context.fireChannelRead(accepted);
        }
    }
}
