package dev.sluice.client;

import org.jspecify.annotations.Nullable;

/**
 * Chooses between a key's previous and new value. A view loads the strategy by its class name, so it needs a public
 * constructor without parameters.
 */
public interface TopicCompactionStrategy<T> {
    /** Returns whether to ignore the new value. Null stands for no value, or for a delete. */
    boolean shouldKeepLeft(@Nullable T previous, @Nullable T current);

    default void handleSkippedMessage(String key, @Nullable T current) {}
}
