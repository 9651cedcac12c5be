package dev.sluice.upstream.pulsar.client;

import dev.sluice.upstream.TlsRecords;
import dev.sluice.upstream.Traffic;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelProgressiveFuture;
import io.netty.channel.ChannelProgressiveFutureListener;
import io.netty.channel.ChannelPromise;
import io.netty.channel.nio.AbstractNioChannel;
import java.nio.channels.SocketChannel;
import java.util.function.LongSupplier;

/**
 * Observes one socket below TLS: counts its bytes, and records when it last made progress. Confined to the I/O thread.
 */
final class SocketProgress extends ChannelDuplexHandler {

    private final Traffic traffic;
    private final LongSupplier clock;
    private long silentSince;
    private long longestSilenceMillis;
    private long lastReadAt;
    private long lastWriteAt;
    private long bytesReadSinceWrite;
    private boolean hasRead;
    private boolean peerSpeaksTls;
    private boolean flushing;

    SocketProgress(Traffic traffic, LongSupplier clock) {
        this.traffic = traffic;
        this.clock = clock;
        this.silentSince = this.lastReadAt = this.lastWriteAt = clock.getAsLong();
    }

    Traffic traffic() {
        return traffic;
    }

    long silentSince() {
        return silentSince;
    }

    /** Forgets the silence so far, because nothing was expected from the broker. */
    void restartSilence() {
        silentSince = clock.getAsLong();
    }

    /** Returns the longest silence that has ended since the last call. */
    long takeLongestSilenceMillis() {
        long longest = longestSilenceMillis;
        longestSilenceMillis = 0;
        return longest;
    }

    long lastReadAt() {
        return lastReadAt;
    }

    long lastWriteAt() {
        return lastWriteAt;
    }

    long bytesReadSinceWrite() {
        return bytesReadSinceWrite;
    }

    boolean hasRead() {
        return hasRead;
    }

    boolean peerSpeaksTls() {
        return peerSpeaksTls;
    }

    /** Counts the bytes that wait in the socket, which is about to be closed. */
    void stopReading(Channel channel) {
        channel.config().setAutoRead(false);
        if (channel.unsafe() instanceof AbstractNioChannel.NioUnsafe nio && nio.ch() instanceof SocketChannel socket) {
            traffic.addUnread(socket);
        }
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        restartSilence();
        context.fireChannelActive();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        if (!hasRead && bytes.readableBytes() >= 2) {
            peerSpeaksTls = TlsRecords.isRecordStart(bytes.getUnsignedShort(bytes.readerIndex()));
        }
        hasRead = true;
        bytesReadSinceWrite += bytes.readableBytes();
        traffic.addReceived(bytes.readableBytes());
        lastReadAt = progress();
        context.fireChannelRead(message);
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        lastWriteAt = clock.getAsLong();
        bytesReadSinceWrite = 0;
        var unused = context.write(message, context.newProgressivePromise().addListener(new WriteListener(promise)));
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        flushing = true;
        try {
            context.flush();
        } finally {
            flushing = false;
        }
    }

    private long progress() {
        long now = clock.getAsLong();
        longestSilenceMillis = Math.max(longestSilenceMillis, now - silentSince);
        silentSince = now;
        return now;
    }

    private final class WriteListener implements ChannelProgressiveFutureListener {
        private final ChannelPromise promise;
        private long counted;

        WriteListener(ChannelPromise promise) {
            this.promise = promise;
        }

        /** The kernel takes bytes at a flush even for a dead link. Only room that becomes free later shows progress. */
        @Override
        public void operationProgressed(ChannelProgressiveFuture write, long written, long total) {
            traffic.addSent(written - counted);
            counted = written;
            if (!flushing) {
                progress();
            }
        }

        @Override
        public void operationComplete(ChannelProgressiveFuture write) {
            if (write.isSuccess()) {
                promise.trySuccess();
            } else {
                promise.tryFailure(write.cause());
            }
        }
    }
}
