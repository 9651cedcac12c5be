package dev.sluice.server.http.transport;

import dev.sluice.server.RequestMemory;
import org.jspecify.annotations.Nullable;

/** A response body of any length. Its parts are produced on a reader thread, only as fast as the client reads. */
public interface ResponseStream {
    int PART_BYTES = 64 << 10;

    /** Returns the next part, or null at the end. After an empty part, the next call waits for a wake-up. */
    @Nullable
    ResponsePart next();

    /**
     * Returns whether the part that was just returned is the last one. Otherwise a null from {@link #next} ends the
     * stream.
     */
    default boolean isFinished() {
        return false;
    }

    /**
     * Returns whether the last part ended because producing it took long. The next one then needs no wake-up, and takes
     * turns with the other long searches.
     */
    default boolean isSearching() {
        return false;
    }

    /** Returns the memory of the request, if the stream keeps its content. */
    default @Nullable RequestMemory requestMemory() {
        return null;
    }

    /** Starts the stream. Any thread may run {@code wake} to signal that there is more to send. */
    default void open(Runnable wake) {}

    /** Returns the interval of {@link #onHeartbeat} calls, each followed by a wake-up, or 0 for none. */
    default long heartbeatMillis() {
        return 0;
    }

    default void onHeartbeat() {}

    /** Frees the stream's resources. May be called without {@link #open}. */
    default void close() {}
}
