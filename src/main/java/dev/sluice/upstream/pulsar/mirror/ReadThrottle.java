package dev.sluice.upstream.pulsar.mirror;

import dev.sluice.runtime.MemoryPool;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.HashSet;
import java.util.Set;
import org.apache.pulsar.common.protocol.Commands;
import org.jspecify.annotations.Nullable;

/**
 * Counts received bytes, and stops reading from the socket while the mirror is not waiting for messages. The client's
 * own flow control counts messages, but the broker fills that limit with whole batches, a hundred at a time.
 */
@ChannelHandler.Sharable
final class ReadThrottle extends ChannelInboundHandlerAdapter {
    /** Enough for the next page to be ready when the current page has been stored. */
    private static final long READ_AHEAD_BYTES = 128 << 10;

    /** The recent size of entries falls by one part in this many with each smaller entry. */
    private static final int SIZE_DECAY_PARTS = 16;

    private final MemoryPool pool;
    private final Runnable onGranted;
    private final Set<Channel> pausedChannels = new HashSet<>();
    private long bytes;
    private long allowedBytes = READ_AHEAD_BYTES;
    private long bytesAtLastFrame;
    private int recentEntryBytes;

    /** For a frame that is longer than the read-ahead, and whose length only the client's decoder knows. */
    private MemoryPool.@Nullable Reservation longFrame;

    ReadThrottle(MemoryPool pool, Runnable onGranted) {
        this.pool = pool;
        this.onGranted = onGranted;
    }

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

    synchronized void onEntry(int entryBytes) {
        recentEntryBytes = Math.max(entryBytes, recentEntryBytes - recentEntryBytes / SIZE_DECAY_PARTS);
        endFrame();
    }

    /** Returns the size of the largest recent entry, or 0 before the first. */
    synchronized int recentEntryBytes() {
        return recentEntryBytes;
    }

    /** Allows another read-ahead, unless a long frame is waiting for its memory. */
    synchronized void allowMore() {
        if (longFrame == null && bytes - bytesAtLastFrame >= READ_AHEAD_BYTES) {
            longFrame = pool.reserve(Commands.DEFAULT_MAX_MESSAGE_SIZE, onGranted);
        }
        if (!isWaitingForMemory()) {
            allowUpTo(bytes + READ_AHEAD_BYTES);
        }
    }

    synchronized boolean isWaitingForMemory() {
        return longFrame != null && !longFrame.isGranted();
    }

    /** Ends {@link #allowAll}. */
    synchronized void onResponse() {
        endFrame();
        allowMore();
    }

    private void endFrame() {
        bytesAtLastFrame = bytes;
        close();
    }

    synchronized void close() {
        if (longFrame != null) {
            longFrame.close();
            longFrame = null;
        }
    }

    /** Lifts the limit until {@link #onResponse}, because a response may be queued behind messages. */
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
