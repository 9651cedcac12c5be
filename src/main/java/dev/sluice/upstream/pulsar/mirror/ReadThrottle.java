package dev.sluice.upstream.pulsar.mirror;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.HashSet;
import java.util.Set;

/**
 * Counts received bytes, and stops reading from the socket while the mirror is not waiting for messages. The client's
 * own flow control counts messages, but the broker fills that limit with whole batches, a hundred at a time.
 */
@ChannelHandler.Sharable
final class ReadThrottle extends ChannelInboundHandlerAdapter {
    /** Enough for the next page to be ready when the current page has been stored. */
    private static final long READ_AHEAD_BYTES = 128 << 10;

    private final Set<Channel> pausedChannels = new HashSet<>();
    private long bytes;
    private long allowedBytes = READ_AHEAD_BYTES;

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        count(context.channel(), message instanceof ByteBuf read ? read.readableBytes() : 0);
        context.fireChannelRead(message);
    }

    private synchronized void count(Channel channel, int more) {
        bytes += more;
        if (bytes >= allowedBytes && pausedChannels.add(channel)) {
            channel.config().setAutoRead(false);
        }
    }

    synchronized void allowMore() {
        allowUpTo(bytes + READ_AHEAD_BYTES);
    }

    /** Lifts the limit until the next call of {@link #allowMore}, because a response may be queued behind messages. */
    synchronized void allowAll() {
        allowUpTo(Long.MAX_VALUE);
    }

    private void allowUpTo(long limit) {
        allowedBytes = limit;
        pausedChannels.forEach(channel -> channel.config().setAutoRead(true));
        pausedChannels.clear();
    }

    synchronized long bytes() {
        return bytes;
    }
}
