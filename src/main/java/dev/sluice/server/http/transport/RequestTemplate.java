package dev.sluice.server.http.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.message.internal.ByteWriter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.vertx.core.http.HttpServerRequest;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A GET request that has been answered, and the head of that answer, as bytes. Only the end of the request's path and
 * the length of the answer's body are left open.
 */
final class RequestTemplate {
    /** A template must fit into what a connection may keep without being charged. */
    private static final int MAX_HEAD_BYTES = 1 << 10;

    private static final int MAX_PATH_END_BYTES = 1 << 10;
    private static final byte[] END_OF_HEAD = "\r\n\r\n".getBytes(ISO_8859_1);

    private final byte[] beforePathEnd;
    private final byte[] afterPathEnd;
    private final byte[] beforeLength;

    private RequestTemplate(String beforePathEnd, String afterPathEnd, String beforeLength) {
        this.beforePathEnd = beforePathEnd.getBytes(ISO_8859_1);
        this.afterPathEnd = afterPathEnd.getBytes(ISO_8859_1);
        this.beforeLength = beforeLength.getBytes(ISO_8859_1);
    }

    /** Returns null if the request is too long. Its URI must end with {@code pathEnd}, and its status be 200. */
    static @Nullable RequestTemplate of(HttpServerRequest request, String pathEnd) {
        String uri = request.uri();
        StringBuilder afterPathEnd = new StringBuilder(" HTTP/1.1\r\n");
        request.headers().forEach((name, value) -> appendHeader(name, value, afterPathEnd));
        StringBuilder beforeLength = new StringBuilder("HTTP/1.1 200 OK\r\n");
        request.response().headers().forEach((name, value) -> {
            if (!HttpHeaderNames.CONTENT_LENGTH.contentEqualsIgnoreCase(name)) {
                appendHeader(name, value, beforeLength);
            }
        });
        return uri.length() + afterPathEnd.length() + beforeLength.length() > MAX_HEAD_BYTES
                ? null
                : new RequestTemplate(
                        "GET " + uri.substring(0, uri.length() - pathEnd.length()),
                        afterPathEnd + "\r\n",
                        beforeLength + "content-length: ");
    }

    private static void appendHeader(String name, String value, StringBuilder head) {
        head.append(name).append(": ").append(value).append("\r\n");
    }

    /** Returns the end of the path if the bytes are exactly one request of this template, and otherwise null. */
    @Nullable
    String match(ByteBuf received) {
        int length = received.readableBytes() - beforePathEnd.length - afterPathEnd.length;
        if (length <= 0 || length > MAX_PATH_END_BYTES) {
            return null;
        }
        byte[] bytes = new byte[received.readableBytes()];
        received.getBytes(received.readerIndex(), bytes);
        int start = beforePathEnd.length;
        if (!hasAt(bytes, 0, beforePathEnd) || !hasAt(bytes, start + length, afterPathEnd)) {
            return null;
        }
        for (int i = start; i < start + length; i++) {
            if (bytes[i] <= ' ' || bytes[i] > '~' || bytes[i] == '?' || bytes[i] == '#') {
                return null;
            }
        }
        return new String(bytes, start, length, ISO_8859_1);
    }

    /** Takes the same time wherever they differ. The head may have a token, which through a proxy is another's. */
    private static boolean hasAt(byte[] bytes, int start, byte[] expected) {
        int difference = 0;
        for (int i = 0; i < expected.length; i++) {
            difference |= bytes[start + i] ^ expected[i];
        }
        return difference == 0;
    }

    ByteBuf answer(ByteBuffer body, ByteBufAllocator allocator) {
        byte[] length = Integer.toString(body.remaining()).getBytes(ISO_8859_1);
        byte[] answer = new ByteWriter(beforeLength.length + length.length + END_OF_HEAD.length + body.remaining())
                .raw(beforeLength)
                .raw(length)
                .raw(END_OF_HEAD)
                .raw(body.array(), body.arrayOffset() + body.position(), body.remaining())
                .array();
        return allocator.ioBuffer(answer.length).writeBytes(answer);
    }
}
