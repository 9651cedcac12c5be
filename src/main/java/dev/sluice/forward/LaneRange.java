package dev.sluice.forward;

import dev.sluice.upstream.OutboundBatch;
import org.jspecify.annotations.Nullable;

/**
 * The next part of a lane, as read from the log.
 *
 * @param outbound the batch to send, or null if the range has only expired or superseded messages, dead letters and
 *     messages for other clusters
 * @param end the position after the range
 * @param messages how many of the lane's messages the range covers, whether sent or skipped
 * @param bytes how much of the send window the range uses
 * @param memoryBytes how much memory the range takes until it is acknowledged, both as read and as encoded
 * @param expiresInMillis the time until the first message after the range can expire, or may be found superseded
 */
record LaneRange(
        @Nullable OutboundBatch outbound,
        long end,
        long messages,
        long expired,
        long superseded,
        long bytes,
        long memoryBytes,
        long expiresInMillis) {
    /** Returns a range with nothing to send. */
    static LaneRange skipping(long end, long messages, long expiresInMillis) {
        return new LaneRange(null, end, messages, 0, 0, 0, 0, expiresInMillis);
    }
}
