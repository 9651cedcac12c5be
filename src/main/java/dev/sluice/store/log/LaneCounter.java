package dev.sluice.store.log;

/**
 * What is counted for each lane, in messages. At every commit, accepted = delivered + pending + delayed + expired +
 * dropped + dead letters + cancelled + lost. The order is part of the format: add at the end.
 */
public enum LaneCounter {
    ACCEPTED,
    /** Joined the log. Unlike accepted, this leaves out what is still delayed, and counts a replay again. */
    QUEUED,
    /** Passed by the cursor, for whatever reason. Pending is queued less settled. */
    SETTLED,
    DELAYED,
    DELIVERED,
    EXPIRED,
    /** Discarded on the user's command, or by drop-oldest. */
    DROPPED,
    DEAD_LETTERS,
    CANCELLED,
    /** Delivered with the present time, since the upstream would not have kept them with their own. */
    RETIMED,
    /** Refused by the upstream but not yet passed by the cursor. They are still pending. */
    MARKED_DEAD,
    /** Unreadable after damage to the disk. */
    LOST
}
