package dev.sluice.message.internal;

import dev.sluice.message.Message;
import org.jspecify.annotations.Nullable;

/** Reads messages from text, one at a time. */
public interface MessageReader {
    /** Returns the next message, or null at the end. The message's value is valid only until the next call. */
    @Nullable
    Message next();

    /** Returns the line on which the last message began, even if it was invalid, or 0 before the first one. */
    long line();
}
