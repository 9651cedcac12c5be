package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.TableEvent.Kind;

/** One event of a {@link Watch}. */
public sealed interface WatchEvent {
    /**
     * A row of the snapshot, a put or a delete.
     *
     * @param message the row, or for a delete the message that deleted it
     */
    record RowEvent(Kind kind, StoredMessage message) implements WatchEvent {}

    /** The end of the snapshot, with the table's freshness when the snapshot was taken. */
    record Ready(Freshness freshness) implements WatchEvent {}

    record FreshnessChanged(Freshness freshness) implements WatchEvent {}

    /** The last event of a watch that the agent has ended. */
    record Dropped(String reason) implements WatchEvent {}
}
