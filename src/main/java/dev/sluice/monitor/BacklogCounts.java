package dev.sluice.monitor;

import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;

/** The counters from which rates are computed, for one lane or summed over several. */
public record BacklogCounts(long pending, long accepted, long delivered) {
    static final BacklogCounts ZERO = new BacklogCounts(0, 0, 0);

    static BacklogCounts of(LaneState lane) {
        return new BacklogCounts(lane.pending(), lane.count(LaneCounter.ACCEPTED), lane.count(LaneCounter.DELIVERED));
    }

    BacklogCounts plus(BacklogCounts other) {
        return new BacklogCounts(pending + other.pending, accepted + other.accepted, delivered + other.delivered);
    }

    BacklogCounts minus(BacklogCounts other) {
        return new BacklogCounts(pending - other.pending, accepted - other.accepted, delivered - other.delivered);
    }
}
