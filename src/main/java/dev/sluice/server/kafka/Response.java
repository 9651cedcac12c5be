package dev.sluice.server.kafka;

import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The outcome of a request: the bytes to send, if any, and whether to close the connection afterwards. */
record Response(@Nullable ByteBuffer bytes, boolean closesConnection) {
    static final Response NONE = new Response(null, false);
    static final Response CLOSE_CONNECTION = new Response(null, true);

    static Response of(ByteBuffer bytes) {
        return new Response(bytes, false);
    }

    Response thenClose() {
        return new Response(bytes, true);
    }

    CompletableFuture<Response> asFuture() {
        return CompletableFuture.completedFuture(this);
    }
}
