package dev.sluice.message.internal;

import dev.sluice.message.StoredMessage;
import org.jspecify.annotations.Nullable;

/**
 * One event of a table's scan or watch.
 *
 * @param row the row or, for a delete, the message that deleted it
 * @param details the content of an event without a row
 */
public record TableEvent(Kind kind, @Nullable StoredMessage row, Json details) {
    private static final Json NO_DETAILS = new Json();

    /** The order of the constants is part of the {@link WireFormat}, so add new ones at the end. */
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
        VERSION,
        /**
         * For the library: a query's index and, if it has reached its limit, the cursor of its last row. It ends a
         * query with a limit, and a query with a filter also sends it to show that it is still searching.
         */
        PAGE
    }

    public static TableEvent of(Kind kind, StoredMessage row) {
        return new TableEvent(kind, row, NO_DETAILS);
    }

    public static TableEvent of(Kind kind, Json details) {
        return new TableEvent(kind, null, details);
    }
}
