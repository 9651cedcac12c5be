package dev.sluice.upstream.pulsar.client;

import dev.sluice.config.ClusterSettings;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.util.HashedWheelTimer;
import io.netty.util.Timer;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.opentelemetry.api.OpenTelemetry;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import javax.net.ssl.SSLException;
import org.apache.pulsar.client.api.MessageId;
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.client.impl.ConnectionPool;
import org.apache.pulsar.client.impl.MessageIdImpl;
import org.apache.pulsar.client.impl.PulsarClientImpl;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.apache.pulsar.client.impl.metrics.InstrumentProvider;
import org.apache.pulsar.common.api.proto.CommandGetLastMessageIdResponse;
import org.apache.pulsar.common.api.proto.MessageIdData;
import org.apache.pulsar.common.protocol.ByteBufPair;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The stock client on one NIO thread, instrumented for what it does not expose: the bytes written, the size of each
 * compressed batch, a reader's position, and failed TLS handshakes.
 */
public final class PulsarConnection {
    private static final Logger LOG = Logger.getLogger(PulsarConnection.class);

    public final PulsarClientImpl client;
    /** Completes exceptionally if a TLS handshake fails, and otherwise never completes. */
    public final CompletableFuture<Boolean> tlsFailure = new CompletableFuture<>();

    private volatile MessageId lastMarkDeletePosition = MessageId.earliest;

    private final @Nullable ChannelHandler inboundHandler;
    /** Owned by the loop. */
    private long largestBatchBytes;

    private final EventLoopGroup loop = new NioEventLoopGroup(1, new DefaultThreadFactory("pulsar-io", true));
    /** The client's default timer would tick a thousand times a second. */
    private final Timer timer =
            new HashedWheelTimer(new DefaultThreadFactory("pulsar-timer", true), 100, TimeUnit.MILLISECONDS);

    public PulsarConnection(ClusterSettings cluster, LongConsumer onBytesWritten) throws IOException {
        this(PulsarClientConfig.client(cluster), onBytesWritten, null);
    }

    /** {@code inboundHandler} sees all received bytes before the client does. */
    public PulsarConnection(
            ClientConfigurationData config, LongConsumer onBytesWritten, @Nullable ChannelHandler inboundHandler)
            throws IOException {
        this.inboundHandler = inboundHandler;
        try {
            config.setOpenTelemetry(OpenTelemetry.noop());
            InstrumentProvider metrics = new InstrumentProvider(config.getOpenTelemetry());
            ConnectionPool pool = new ConnectionPool(
                    metrics, config, loop, () -> new InstrumentedCnx(metrics, config, onBytesWritten));
            client = PulsarClientImpl.builder()
                    .conf(config)
                    .eventLoopGroup(loop)
                    .connectionPool(pool)
                    .timer(timer)
                    .build();
        } catch (IOException | RuntimeException e) {
            stopThreads();
            throw e;
        }
    }

    /** Returns the position of the reader that most recently requested the last message id. */
    public MessageId lastMarkDeletePosition() {
        return lastMarkDeletePosition;
    }

    /** Excludes earlier writes, which may be for other topics, from {@link #largestBatchBytes()}. */
    public void resetLargestBatch() {
        loop.execute(() -> largestBatchBytes = 0);
    }

    /** Returns the size of the largest batch written since {@link #resetLargestBatch}, or 0 if there was none. */
    public long largestBatchBytes() {
        // Writes are queued on the same event loop, so this task runs after all flushed batches have been measured.
        return CompletableFuture.supplyAsync(() -> largestBatchBytes, loop).join();
    }

    /** Closes all sockets without notifying the broker, which may be unresponsive. */
    public void abort() {
        try {
            client.getCnxPool().close();
        } catch (Exception e) {
            LOG.debug("The Pulsar client did not close cleanly", e);
        }
        stopThreads();
    }

    /**
     * No other thread may be sending. Closes the producers too, because only they can free the off-heap buffers of
     * unacknowledged batches.
     */
    public void close() {
        abort();
        var unused = client.closeAsync();
    }

    private void stopThreads() {
        loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(5, TimeUnit.SECONDS);
        timer.stop();
    }

    /**
     * A topic's size limit applies to everything after the frame's two length fields and its command, including the
     * metadata.
     */
    private static long sizeAgainstLimit(ByteBufPair frame) {
        ByteBuf head = frame.getFirst();
        return frame.readableBytes() - 2L * Integer.BYTES - head.getInt(head.readerIndex() + Integer.BYTES);
    }

    private final class InstrumentedCnx extends ClientCnx {
        private final LongConsumer onBytesWritten;

        InstrumentedCnx(InstrumentProvider metrics, ClientConfigurationData config, LongConsumer onBytesWritten) {
            super(metrics, config, loop);
            this.onBytesWritten = onBytesWritten;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) throws Exception {
            context.pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
                @Override
                public void write(ChannelHandlerContext next, Object message, ChannelPromise promise) throws Exception {
                    onBytesWritten.accept(message instanceof ByteBuf bytes ? bytes.readableBytes() : 0);
                    super.write(next, message, promise);
                }
            });
            context.pipeline().addBefore(context.name(), null, new ChannelOutboundHandlerAdapter() {
                @Override
                public void write(ChannelHandlerContext next, Object message, ChannelPromise promise) throws Exception {
                    if (message instanceof ByteBufPair batch) {
                        largestBatchBytes = Math.max(largestBatchBytes, sizeAgainstLimit(batch));
                    }
                    super.write(next, message, promise);
                }
            });
            if (inboundHandler != null) {
                context.pipeline().addFirst(inboundHandler);
            }
            super.channelActive(context);
        }

        @Override
        protected void handleGetLastMessageIdSuccess(CommandGetLastMessageIdResponse answer) {
            if (answer.hasConsumerMarkDeletePosition()) {
                MessageIdData cursor = answer.getConsumerMarkDeletePosition();
                lastMarkDeletePosition = new MessageIdImpl(cursor.getLedgerId(), cursor.getEntryId(), -1);
            }
            super.handleGetLastMessageIdSuccess(answer);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable error) throws Exception {
            if (error instanceof SSLException || error.getCause() instanceof SSLException) {
                tlsFailure.completeExceptionally(error);
            }
            super.exceptionCaught(context, error);
        }
    }
}
