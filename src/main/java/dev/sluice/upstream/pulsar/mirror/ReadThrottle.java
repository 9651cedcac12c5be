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
 * Counts received bytes, and stops reading from the socket while the mirror is not waiting for messages. The
 * protocol's flow control counts messages, but the broker fills that limit with whole batches, a hundred at a time.
 */
@ChannelHandler.Sharable
final class ReadThrottle extends ChannelInboundHandlerAdapter {
    /** What any mirror may have received and not decoded, without a reservation. */
    private static final long READ_AHEAD_BYTES = 128 << 10;

    /** A mirror that is behind may read ahead by one part in this many of the pool, so that its pages are full. */
    private static final int PARTS_OF_POOL = 6;
    /** The recent size of entries falls by one part in this many with each smaller entry. */
    private static final int SIZE_DECAY_PARTS = 16;

    private final MemoryPool pool;
    private final boolean isRateLimited;
    private final Runnable wakeMirror;
    private final Set<Channel> pausedChannels = new HashSet<>();
    private long bytes;
    private long allowedBytes = READ_AHEAD_BYTES;
    private long bytesAtLastFrame;
    private int recentEntryBytes;

    /** For a frame that is longer than the read-ahead, and whose length only the client's decoder knows. */
    private MemoryPool.@Nullable Reservation longFrame;
    /** Held only while the read-ahead keeps being used up, and nobody waits for the pool. */
    private MemoryPool.@Nullable Reservation longReadAhead;

    private long bytesAtLastAllowance;

    ReadThrottle(MemoryPool pool, boolean isRateLimited, Runnable wakeMirror) {
        this.pool = pool;
        this.isRateLimited = isRateLimited;
        this.wakeMirror = wakeMirror;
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
            // In the middle of a long frame, no entry arrives that would wake the mirror.
            wakeMirror.run();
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

    /**
     * Allows the rest of a read-ahead, unless a long frame is waiting for its memory.
     *
     * @param queuedBytes the size of the whole entries that have not been decoded
     */
    synchronized void allowMore(long queuedBytes) {
        boolean isBehind = queuedBytes > 0 || bytes > bytesAtLastAllowance;
        bytesAtLastAllowance = bytes;
        if (!isBehind || pool.hasWaiters()) {
            endLongReadAhead();
        } else if (longReadAhead == null && !isRateLimited && !pausedChannels.isEmpty()) {
            longReadAhead = pool.tryReserve(Math.max(READ_AHEAD_BYTES, pool.capacity() / PARTS_OF_POOL));
        }
        if (queuedBytes == 0 && longFrame == null && bytes - bytesAtLastFrame >= readAheadBytes()) {
            endLongReadAhead();
            longFrame = pool.reserve(Commands.DEFAULT_MAX_MESSAGE_SIZE, wakeMirror);
        }
        if (!isWaitingForMemory() && queuedBytes < readAheadBytes()) {
            allowUpTo(bytes + readAheadBytes() - queuedBytes);
        }
    }

    private long readAheadBytes() {
        return longReadAhead == null ? READ_AHEAD_BYTES : longReadAhead.bytes();
    }

    private void endLongReadAhead() {
        if (longReadAhead != null) {
            longReadAhead.close();
            longReadAhead = null;
        }
    }

    synchronized boolean isWaitingForMemory() {
        return longFrame != null && !longFrame.isGranted();
    }

    /** Ends {@link #allowAll}. */
    synchronized void onResponse() {
        endFrame();
        allowUpTo(bytes + READ_AHEAD_BYTES);
    }

    private void endFrame() {
        bytesAtLastFrame = bytes;
        if (longFrame != null) {
            longFrame.close();
            longFrame = null;
        }
    }

    synchronized void close() {
        endFrame();
        endLongReadAhead();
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
