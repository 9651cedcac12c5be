package dev.sluice.http;

import org.jspecify.annotations.Nullable;

/** An answer of any length, made a piece at a time on a worker thread, and only as fast as the client reads. */
interface Feed {
    int PIECE_BYTES = 64 << 10;

    /** The next piece, or null at the end. After an empty piece the feed is not asked again until it wakes. */
    byte @Nullable [] next();

    /** Gives the feed a way to wake, from any thread. */
    default void open(Runnable wake) {}

    default void close() {}
}
