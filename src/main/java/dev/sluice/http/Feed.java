package dev.sluice.http;

import org.jspecify.annotations.Nullable;

/** An answer of any length, made a piece at a time on a worker thread, and only as fast as the client reads. */
interface Feed {
    int PIECE_BYTES = 64 << 10;

    /** The next piece, or null at the end. After an empty piece the feed is not asked again until it wakes. */
    byte @Nullable [] next();

    /** Gives the feed a way to wake, from any thread. */
    default void open(Runnable wake) {}

    /** How often it is told to {@link #beat} and is then woken, or 0 for never. */
    default long heartbeatMillis() {
        return 0;
    }

    default void beat() {}

    /** Frees what it holds, whether or not it was opened. */
    default void close() {}
}
