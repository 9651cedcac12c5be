package dev.sluice.store.log;

import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.Replay;

/**
 * The message counters of a lane. After every commit, accepted = delivered + pending + delayed + expired + superseded +
 * dropped + dead letters + cancelled + lost. The order is part of the store's format: add new constants at the end.
 */
public enum LaneCounter {
    ACCEPTED,
    /**
     * Appended to the log. Unlike ACCEPTED, this excludes messages that are still delayed, and counts a replay again.
     */
    QUEUED,
    /** Passed by the cursor, whatever the outcome. The rest of QUEUED is pending, or in a {@link DroppedRange}. */
    SETTLED,
    DELAYED,
    DELIVERED,
    EXPIRED,
    /** Discarded on the user's command, or by drop-oldest. */
    DROPPED,
    DEAD_LETTERS,
    CANCELLED,
    /**
     * Delivered with the current time as their timestamp, because the broker would have refused or expired their own.
     */
    RETIMED,
    /** Marked as dead letters, but not yet passed by the cursor. They still count as pending. */
    MARKED_DEAD,
    /** Unreadable after damage to the disk. */
    LOST,
    /** The part of ACCEPTED that a {@link Replay} has added. */
    REPLAYED,
    /** Skipped by {@code forward=latest}, because a later message with the same key was waiting. */
    SUPERSEDED
}
