package dev.sluice.pulsar;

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
import org.apache.pulsar.client.impl.ClientCnx;
import org.apache.pulsar.client.impl.ConnectionPool;
import org.apache.pulsar.client.impl.PulsarClientImpl;
import org.apache.pulsar.client.impl.conf.ClientConfigurationData;
import org.apache.pulsar.client.impl.metrics.InstrumentProvider;
import org.apache.pulsar.common.api.proto.CommandGetLastMessageIdResponse;
import org.apache.pulsar.common.api.proto.MessageIdData;
import org.apache.pulsar.common.protocol.ByteBufPair;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The stock client, on one NIO thread, with what it does not tell by itself: how many bytes it writes, how large a
 * batch has turned out, where a reader stands, and that a TLS handshake has failed.
 */
final class Connection {
    private static final Logger LOG = Logger.getLogger(Connection.class);

    final PulsarClientImpl client;
    /** Never completes, unless with the failure of a handshake. */
    final CompletableFuture<Boolean> tlsFailure = new CompletableFuture<>();

    /** Where the reader stood that last asked for the last message. */
    volatile Spot lastCursor = Spot.START;

    private final @Nullable ChannelHandler inlet;
    /** Owned by the loop. */
    private long largestBatchBytes;

    private final EventLoopGroup loop = new NioEventLoopGroup(1, new DefaultThreadFactory("pulsar-io", true));
    /** The client's own would tick a thousand times a second. */
    private final Timer timer =
            new HashedWheelTimer(new DefaultThreadFactory("pulsar-timer", true), 100, TimeUnit.MILLISECONDS);

    Connection(ClusterSettings cluster, LongConsumer wrote) throws IOException {
        this(ClientSettings.client(cluster), wrote, null);
    }

    /** The {@code inlet} sees all that arrives, before the client does. */
    Connection(ClientConfigurationData config, LongConsumer wrote, @Nullable ChannelHandler inlet) throws IOException {
        this.inlet = inlet;
        try {
            config.setOpenTelemetry(OpenTelemetry.noop());
            InstrumentProvider metrics = new InstrumentProvider(config.getOpenTelemetry());
            ConnectionPool pool = new ConnectionPool(metrics, config, loop, () -> new Watched(metrics, config, wrote));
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

    /** What was written so far, perhaps to other topics, no longer counts for {@link #largestBatchBytes()}. */
    void forgetBatches() {
        loop.execute(() -> largestBatchBytes = 0);
    }

    /** The size of the largest batch that was written since, or 0 if none was. */
    long largestBatchBytes() {
        // Writes are queued on this same thread, so all that was flushed has been seen by then.
        return CompletableFuture.supplyAsync(() -> largestBatchBytes, loop).join();
    }

    /** Ends all traffic without a word to the broker, which may be silent. */
    void cut() {
        try {
            client.getCnxPool().close();
        } catch (Exception e) {
            LOG.debug("The Pulsar client did not close cleanly", e);
        }
        stopThreads();
    }

    /** No other thread may be sending. Unanswered batches lie outside the heap, and only their producer frees them. */
    void close() {
        cut();
        var unused = client.closeAsync();
    }

    private void stopThreads() {
        loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(5, TimeUnit.SECONDS);
        timer.stop();
    }

    /** A topic's limit applies to all that follows the frame's two lengths and its command: the metadata too. */
    private static long judgedBytes(ByteBufPair frame) {
        ByteBuf head = frame.getFirst();
        return frame.readableBytes() - 2L * Integer.BYTES - head.getInt(head.readerIndex() + Integer.BYTES);
    }

    private final class Watched extends ClientCnx {
        private final LongConsumer wrote;

        Watched(InstrumentProvider metrics, ClientConfigurationData config, LongConsumer wrote) {
            super(metrics, config, loop);
            this.wrote = wrote;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) throws Exception {
            context.pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
                @Override
                public void write(ChannelHandlerContext next, Object message, ChannelPromise promise) throws Exception {
                    wrote.accept(message instanceof ByteBuf bytes ? bytes.readableBytes() : 0);
                    super.write(next, message, promise);
                }
            });
            context.pipeline().addBefore(context.name(), null, new ChannelOutboundHandlerAdapter() {
                @Override
                public void write(ChannelHandlerContext next, Object message, ChannelPromise promise) throws Exception {
                    if (message instanceof ByteBufPair batch) {
                        largestBatchBytes = Math.max(largestBatchBytes, judgedBytes(batch));
                    }
                    super.write(next, message, promise);
                }
            });
            if (inlet != null) {
                context.pipeline().addFirst(inlet);
            }
            super.channelActive(context);
        }

        @Override
        protected void handleGetLastMessageIdSuccess(CommandGetLastMessageIdResponse answer) {
            if (answer.hasConsumerMarkDeletePosition()) {
                MessageIdData cursor = answer.getConsumerMarkDeletePosition();
                lastCursor = new Spot(cursor.getLedgerId(), cursor.getEntryId(), 0);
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
