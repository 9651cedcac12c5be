package dev.sluice.message.internal;

import dev.sluice.message.StoredMessage;
import java.util.List;

/**
 * The messages that one read of a topic returns.
 *
 * @param gapStart the first position that was trimmed before the reader reached it, if less than {@code gapEnd}
 * @param next the position at which the next read starts
 */
public record Page(long gapStart, long gapEnd, long next, List<StoredMessage> messages) {
    public boolean hasGap() {
        return gapEnd > gapStart;
    }
}
