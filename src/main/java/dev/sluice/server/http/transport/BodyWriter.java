package dev.sluice.server.http.transport;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.nio.ByteBuffer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Writes a response's body, one piece at a time and only as fast as the client reads. A large body is compressed if the
 * client accepts that. Confined to the connection's event loop.
 */
public final class BodyWriter {
    /** Below this size, compression saves a packet or two at most. */
    private static final int MIN_COMPRESSED_BYTES = 4 << 10;

    /** The kernel would buffer megabytes for each reader that stalls, and count them towards the agent's cgroup. */
    private static final int SEND_BUFFER_BYTES = 128 << 10;

    private final HttpServerRequest request;
    private final HttpServerResponse response;
    private final Channel channel;
    private final LongConsumer onWritten;
    private @Nullable BodyCompressor compressor;

    /** @param onWritten is told the uncompressed size of each piece that the socket has taken */
    public BodyWriter(HttpServerRequest request, LongConsumer onWritten) {
        this.request = request;
        this.response = request.response();
        this.channel = Channels.of(request.connection());
        this.onWritten = onWritten;
    }

    /** Sends a whole body that is one piece. */
    public static void writeAtOnce(HttpServerRequest request, ResponsePart body) {
        BodyCompressor compressor = chooseCompressor(request, body);
        ByteBuffer piece = body.nextPiece();
        request.response().end(wrap(compressor == null ? piece : compressor.compress(piece, true)));
    }

    /** Writes a part, and ends the response if it is the last. The result fails if the connection closes first. */
    public Future<Void> write(ResponsePart part, boolean last) {
        if (!response.headWritten()) {
            if (last && part.isOnePiece()) {
                writeAtOnce(request, part);
                return Future.succeededFuture();
            }
            writeHead(part, last);
        }
        Promise<Void> done = Promise.promise();
        writeNextPiece(part, last, done);
        return done.future();
    }

    private void writeHead(ResponsePart first, boolean last) {
        compressor = chooseCompressor(request, first);
        if (last && first.hasExactLength() && compressor == null) {
            response.putHeader(HttpHeaders.CONTENT_LENGTH, Long.toString(first.length()));
        } else {
            response.setChunked(true);
        }
        if (channel.isActive()) {
            channel.config().setOption(ChannelOption.SO_SNDBUF, SEND_BUFFER_BYTES);
        }
        if (first.isEmpty()) {
            response.writeHead();
        }
    }

    private static @Nullable BodyCompressor chooseCompressor(HttpServerRequest request, ResponsePart first) {
        if (first.length() < MIN_COMPRESSED_BYTES) {
            return null;
        }
        request.response().putHeader(HttpHeaders.VARY, HttpHeaders.ACCEPT_ENCODING);
        ContentCoding coding = ContentCoding.negotiate(request.getHeader(HttpHeaders.ACCEPT_ENCODING));
        if (coding == null) {
            return null;
        }
        request.response().putHeader(HttpHeaders.CONTENT_ENCODING, coding.toString());
        return new BodyCompressor(coding);
    }

    private void writeNextPiece(ResponsePart part, boolean last, Promise<Void> done) {
        if (part.isEmpty() && !last) {
            done.complete();
            return;
        }
        try {
            ByteBuffer piece = part.nextPiece();
            int bytes = piece.remaining();
            boolean ends = last && part.isEmpty();
            Buffer encoded = wrap(compressor == null ? piece : compressor.compress(piece, ends));
            (ends ? response.end(encoded) : response.write(encoded))
                    .onFailure(done::fail)
                    .onSuccess(written -> {
                        onWritten.accept(bytes);
                        if (ends || (part.isEmpty() && !last)) {
                            done.complete();
                        } else {
                            // Other connections get their turn between two pieces.
                            channel.eventLoop().execute(() -> writeNextPiece(part, last, done));
                        }
                    });
        } catch (RuntimeException | OutOfMemoryError e) {
            done.tryFail(e);
        }
    }

    @SuppressWarnings("deprecation") // The other ways to make a Buffer copy the bytes.
    private static Buffer wrap(ByteBuffer bytes) {
        return Buffer.buffer(
                Unpooled.wrappedBuffer(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining()));
    }
}
