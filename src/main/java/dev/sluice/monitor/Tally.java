package dev.sluice.monitor;

import dev.sluice.store.Counter;
import dev.sluice.store.LaneState;

/** Of one lane or of many, the counts that rates are made of. */
record Tally(long pending, long accepted, long delivered) {
    static final Tally NONE = new Tally(0, 0, 0);

    static Tally of(LaneState lane) {
        return new Tally(lane.pending(), lane.count(Counter.ACCEPTED), lane.count(Counter.DELIVERED));
    }

    Tally plus(Tally other) {
        return new Tally(pending + other.pending, accepted + other.accepted, delivered + other.delivered);
    }

    Tally minus(Tally other) {
        return new Tally(pending - other.pending, accepted - other.accepted, delivered - other.delivered);
    }
}
