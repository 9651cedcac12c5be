package dev.sluice.client;

import org.jspecify.annotations.Nullable;

/**
 * Where a message was stored.
 *
 * @param position the position in its topic, or -1 for a delayed message, which gets a position when it is due
 * @param time when the agent accepted the message, in epoch milliseconds
 * @param delayedId the id with which a delayed message can be cancelled
 */
public record MessageId(long position, long time, @Nullable String delayedId) {
    /** For a reader: the oldest stored message. */
    public static final MessageId earliest = new MessageId(Long.MIN_VALUE, 0, null);
    /** For a reader: the next message to be stored. */
    public static final MessageId latest = new MessageId(Long.MAX_VALUE, 0, null);
}
