package dev.sluice.server.kafka.protocol;

import dev.sluice.server.RequestMemory;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of a request: the bytes to send, if any, and whether to close the connection afterwards.
 *
 * @param memory to be released once the bytes are sent
 */
public record Response(
        @Nullable ByteBuffer bytes,
        boolean closesConnection,
        @Nullable RequestMemory memory) {
    public static final Response NONE = new Response(null, false, null);
    public static final Response CLOSE_CONNECTION = new Response(null, true, null);

    public static Response of(ByteBuffer bytes) {
        return new Response(bytes, false, null);
    }

    public Response thenClose() {
        return new Response(bytes, true, memory);
    }

    public Response holding(RequestMemory requestMemory) {
        return new Response(bytes, closesConnection, requestMemory);
    }

    public CompletableFuture<Response> asFuture() {
        return CompletableFuture.completedFuture(this);
    }
}
