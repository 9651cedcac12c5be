package dev.sluice.server.http.transport;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.util.AttributeKey;
import io.netty.util.ReferenceCountUtil;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Answers a GET that repeats an earlier one of its connection byte for byte, but for the end of its path. Decoding,
 * routing, checking and encoding would give the same results again, and cost more than the read of a row.
 *
 * <p>This handler parses no HTTP. It sits before the decoder, and passes on everything that is not exactly one such
 * request, arriving while the connection has nothing else in progress. Confined to the connection's event loop.
 */
public final class RepeatedGets extends ChannelInboundHandlerAdapter {
    private static final AttributeKey<RepeatedGets> KEY = AttributeKey.valueOf("sluice-repeated-gets");
    /** The idle timeout sees only the requests that are passed on, so one must be passed on now and then. */
    private static final long MAX_AGE_NANOS = TimeUnit.SECONDS.toNanos(30);
    /** A client whose requests never repeat must not pay for a new template each time. */
    private static final long MIN_AGE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final FlowControl flow;

    private @Nullable RequestTemplate template;
    private Function<String, @Nullable ByteBuffer> bodies = pathEnd -> null;
    private long createdAtNanos = System.nanoTime() - MIN_AGE_NANOS;

    /** Whether the decoder is known to hold no part of a request. */
    private boolean isBetweenRequests;
    /** Whether the request that is being passed on could have been answered here, but for its body. */
    private boolean wasDeclined;
    /** Whether the bytes that are being passed on have completed a request without a body. */
    private boolean hasCompletedRequest;

    private boolean hasPassedOn = true;

    private RepeatedGets(FlowControl flow) {
        this.flow = flow;
    }

    /**
     * Offers to answer the requests that repeat this GET, which has just been answered with status 200.
     *
     * @param pathEnd the end of the request's path, as it was sent
     * @param bodies makes a function from another such end to its body. The function returns null unless the answer
     *     would have the same status and headers, and the request the same permission.
     */
    public static void offer(
            HttpServerRequest request, String pathEnd, Supplier<Function<String, @Nullable ByteBuffer>> bodies) {
        if (isRepeatable(request)) {
            of(request).onOffer(request, pathEnd, bodies);
        }
    }

    private static boolean isRepeatable(HttpServerRequest request) {
        String length = request.getHeader(HttpHeaders.CONTENT_LENGTH);
        return request.version() == HttpVersion.HTTP_1_1
                && request.uri().equals(request.path())
                && (length == null || length.equals("0"))
                && !request.headers().contains(HttpHeaders.TRANSFER_ENCODING)
                && !request.headers().contains(HttpHeaders.EXPECT)
                && request.response().ended()
                && request.response().bytesWritten() < BodyWriter.MIN_COMPRESSED_BYTES
                && !request.response().headers().contains(HttpHeaders.VARY)
                && Channels.of(request.connection()).isActive();
    }

    private static RepeatedGets of(HttpServerRequest request) {
        Channel channel = Channels.of(request.connection());
        RepeatedGets handler = channel.attr(KEY).get();
        if (handler == null) {
            handler = new RepeatedGets(FlowControl.of(request));
            channel.attr(KEY).set(handler);
            channel.pipeline()
                    .addBefore(
                            channel.pipeline().context(HttpRequestDecoder.class).name(), null, handler);
        }
        return handler;
    }

    private void onOffer(
            HttpServerRequest request, String pathEnd, Supplier<Function<String, @Nullable ByteBuffer>> offered) {
        hasCompletedRequest = true;
        long now = System.nanoTime();
        if (wasDeclined || now - createdAtNanos >= MIN_AGE_NANOS) {
            template = RequestTemplate.of(request, pathEnd);
            bodies = offered.get();
            createdAtNanos = now;
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        RequestTemplate current = template;
        String pathEnd = current != null && message instanceof ByteBuf bytes ? current.match(bytes) : null;
        boolean isWholeRequest = pathEnd != null && isBetweenRequests;
        boolean mayAnswer = isWholeRequest && flow.isIdle();
        if (mayAnswer && tryAnswer(context, Objects.requireNonNull(current), Objects.requireNonNull(pathEnd))) {
            ReferenceCountUtil.release(message);
            flow.onAnsweredBeforeDecoding();
            return;
        }
        wasDeclined = mayAnswer;
        hasCompletedRequest = false;
        hasPassedOn = true;
        context.fireChannelRead(message);
        // The only end of a head in such bytes is their own end, so that is where the completed request has ended.
        isBetweenRequests = isWholeRequest || (pathEnd != null && hasCompletedRequest);
        wasDeclined = false;
    }

    private boolean tryAnswer(ChannelHandlerContext context, RequestTemplate current, String pathEnd) {
        ByteBuffer body;
        try {
            body = System.nanoTime() - createdAtNanos < MAX_AGE_NANOS ? bodies.apply(pathEnd) : null;
        } catch (RuntimeException reportedByTheHandler) {
            return false;
        }
        if (body != null && body.remaining() >= BodyWriter.MIN_COMPRESSED_BYTES) {
            // The next bodies may be as large, and would each be read twice.
            template = null;
            return false;
        }
        if (body != null) {
            var unused = context.writeAndFlush(current.answer(body, context.alloc()));
        }
        return body != null;
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (hasPassedOn) {
            hasPassedOn = false;
            context.fireChannelReadComplete();
        }
    }
}
