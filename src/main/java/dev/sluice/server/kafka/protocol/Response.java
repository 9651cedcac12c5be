package dev.sluice.server.kafka.protocol;

import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The outcome of a request: the bytes to send, if any, and whether to close the connection afterwards. */
public record Response(@Nullable ByteBuffer bytes, boolean closesConnection) {
    public static final Response NONE = new Response(null, false);
    public static final Response CLOSE_CONNECTION = new Response(null, true);

    public static Response of(ByteBuffer bytes) {
        return new Response(bytes, false);
    }

    public Response thenClose() {
        return new Response(bytes, true);
    }

    public CompletableFuture<Response> asFuture() {
        return CompletableFuture.completedFuture(this);
    }
}
