package dev.sluice.client;

import org.jspecify.annotations.Nullable;

/** Computes a view's value from a message. The mapper is not called for a tombstone. */
@FunctionalInterface
public interface TableViewMessageMapper<T, V> {
    /** Null deletes the key. After an exception the key keeps its previous value. */
    @Nullable
    V map(TableMessage<T> message) throws Exception;

    /** Called when {@link #map} has thrown. Return true to suppress the log line. */
    default boolean onMappingError(TableMessage<T> message, Throwable error) {
        return false;
    }
}
