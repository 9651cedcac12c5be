package dev.sluice.client;

import org.jspecify.annotations.Nullable;

/**
 * Where a message was stored.
 *
 * @param position in its topic; -1 for a delayed message, which gets one when it falls due
 * @param time when the agent accepted it, in epoch milliseconds
 * @param delayedId by which a delayed message can be cancelled
 */
public record MessageId(long position, long time, @Nullable String delayedId) {
    /** For a reader: the oldest stored message. */
    public static final MessageId earliest = new MessageId(Long.MIN_VALUE, 0, null);
    /** For a reader: the next message to be stored. */
    public static final MessageId latest = new MessageId(Long.MAX_VALUE, 0, null);
}
