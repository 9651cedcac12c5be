package dev.sluice.message;

import java.util.List;

/**
 * One step of a reader through a topic.
 *
 * @param gapStart the first position that was trimmed before the reader got to it, if less than {@code gapEnd}
 * @param next the position from which to read on
 */
public record Page(long gapStart, long gapEnd, long next, List<StoredMessage> messages) {
    public boolean hasGap() {
        return gapEnd > gapStart;
    }
}
