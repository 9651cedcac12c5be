package dev.sluice.message;

import org.jspecify.annotations.Nullable;

/**
 * One step of a table's scan or watch.
 *
 * @param row the row, or for a delete the message that made it
 * @param facts what an event without a row has to say
 */
public record TableEvent(Kind kind, @Nullable StoredMessage row, Json facts) {
    private static final Json NO_FACTS = new Json();

    /** The order is part of the {@link Wire} format: add at the end. */
    public enum Kind {
        /** Part of a scan, or of a watch's snapshot. */
        ROW,
        /** The snapshot is complete. */
        READY,
        PUT,
        DELETE,
        /** The table's freshness has changed. */
        STATE,
        /** The watch is over, for the reason given. */
        DROPPED,
        /** For the library: all changes up to this version have been sent. */
        VERSION
    }

    public static TableEvent of(Kind kind, StoredMessage row) {
        return new TableEvent(kind, row, NO_FACTS);
    }

    public static TableEvent of(Kind kind, Json facts) {
        return new TableEvent(kind, null, facts);
    }
}
