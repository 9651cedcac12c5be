package dev.sluice.server.kafka;

import dev.sluice.server.RequestMemory;
import dev.sluice.server.SlowClientDetector;
import io.netty.channel.EventLoop;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.NetSocket;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Writes one connection's responses. Confined to the listener's event loop. */
final class ResponseWriter {
    /** Until the client has read this much of what is unsent, none of its requests is accepted. */
    private static final int MAX_UNSENT_BYTES = 16 << 10;

    private static final int PIECE_BYTES = 64 << 10;

    private final NetSocket socket;
    private final SlowClientDetector stall;

    /** The memory of a large response that has not been sent yet. */
    private @Nullable RequestMemory largeResponse;

    ResponseWriter(NetSocket socket, EventLoop eventLoop, Runnable onStall) {
        this.socket = socket.setWriteQueueMaxSize(MAX_UNSENT_BYTES);
        this.stall =
                new SlowClientDetector(eventLoop, () -> largeResponse != null && largeResponse.isWanted(), onStall);
    }

    /** @param memory the request's memory, which is kept until the response is sent if it is in the large pool */
    void write(ByteBuffer response, @Nullable RequestMemory memory) {
        if (memory != null && memory.isLarge()) {
            writeLarge(response, memory);
            return;
        }
        socket.write(Buffer.buffer(Integer.BYTES + response.remaining())
                .appendInt(response.remaining())
                .appendBytes(response.array(), response.position(), response.remaining()));
    }

    private void writeLarge(ByteBuffer response, RequestMemory memory) {
        CompletableFuture<Boolean> sent = new CompletableFuture<>();
        memory.keepUntil(sent, response.remaining());
        largeResponse = memory;
        stall.start(response.remaining());
        Future<Void> written = socket.write(Buffer.buffer().appendInt(response.remaining()));
        for (int at = response.position(); at < response.limit(); at += PIECE_BYTES) {
            int bytes = Math.min(PIECE_BYTES, response.limit() - at);
            written = socket.write(Buffer.buffer(bytes).appendBytes(response.array(), at, bytes))
                    .onSuccess(unused -> stall.transferred(bytes));
        }
        written.onComplete(unused -> {
            stall.cancel();
            largeResponse = null;
            sent.complete(true);
        });
    }

    boolean isWritingLargeResponse() {
        return largeResponse != null;
    }
}
