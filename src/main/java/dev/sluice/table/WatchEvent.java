package dev.sluice.table;

import dev.sluice.message.internal.TableEvent.Kind;
import dev.sluice.store.state.Row;

/** One event of a {@link Watch}. */
public sealed interface WatchEvent {
    /**
     * A row of the snapshot, a put or a delete.
     *
     * @param row the row, or for a delete its tombstone
     */
    record RowEvent(Kind kind, Row row) implements WatchEvent {}

    /**
     * The watch has read for a while and found no event. Its reader should pause it, let others work, and then go on.
     */
    record Searching() implements WatchEvent {}

    /** The end of the snapshot, with the table's freshness when the snapshot was taken. */
    record Ready(Freshness freshness) implements WatchEvent {}

    record FreshnessChanged(Freshness freshness) implements WatchEvent {}

    /** The last event of a watch that the agent has ended. */
    record Dropped(String reason) implements WatchEvent {}
}
