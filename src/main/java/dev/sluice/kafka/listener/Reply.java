package dev.sluice.kafka.listener;

import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a request gets: a frame's content or nothing, and perhaps then the end of the connection. */
record Reply(@Nullable ByteBuffer bytes, boolean isLast) {
    static final Reply NONE = new Reply(null, false);
    static final Reply HANG_UP = new Reply(null, true);

    static Reply of(ByteBuffer bytes) {
        return new Reply(bytes, false);
    }

    Reply andHangUp() {
        return new Reply(bytes, true);
    }

    CompletableFuture<Reply> atOnce() {
        return CompletableFuture.completedFuture(this);
    }
}
