package dev.sluice.client;

import org.jspecify.annotations.Nullable;

/** Decides between a key's values. A view loads it by its class name, with a public constructor that takes nothing. */
public interface TopicCompactionStrategy<T> {
    /** Whether to ignore the new value. Null stands for no value, or for a delete. */
    boolean shouldKeepLeft(@Nullable T previous, @Nullable T current);

    default void handleSkippedMessage(String key, @Nullable T current) {}
}
