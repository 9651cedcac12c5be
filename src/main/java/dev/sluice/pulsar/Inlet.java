package dev.sluice.pulsar;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.HashSet;
import java.util.Set;

/**
 * Counts the bytes that arrive, and stops reading while the mirror is not waiting for any. The client's own limit
 * counts messages, but the broker fills it with batches, a hundred at a time.
 */
@ChannelHandler.Sharable
final class Inlet extends ChannelInboundHandlerAdapter {
    /** Enough that the next page is ready when one is stored. */
    private static final long READ_AHEAD_BYTES = 128 << 10;

    private final Set<Channel> stopped = new HashSet<>();
    private long bytes;
    private long allowed = READ_AHEAD_BYTES;

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        count(context.channel(), message instanceof ByteBuf read ? read.readableBytes() : 0);
        context.fireChannelRead(message);
    }

    private synchronized void count(Channel channel, int more) {
        bytes += more;
        if (bytes >= allowed && stopped.add(channel)) {
            channel.config().setAutoRead(false);
        }
    }

    synchronized void admitMore() {
        allowed = bytes + READ_AHEAD_BYTES;
        stopped.forEach(channel -> channel.config().setAutoRead(true));
        stopped.clear();
    }

    synchronized long bytes() {
        return bytes;
    }
}
