package dev.sluice.client;

import org.jspecify.annotations.Nullable;

/** Makes a view's value from a message. It is not called for a tombstone. */
@FunctionalInterface
public interface TableViewMessageMapper<T, V> {
    /** Null deletes the key. After an exception the key keeps its previous value. */
    @Nullable
    V map(TableMessage<T> message) throws Exception;

    /** Hears of a message that {@link #map} failed on. Returning true silences the log line. */
    default boolean onMappingError(TableMessage<T> message, Throwable error) {
        return false;
    }
}
