package dev.sluice.forward;

/** A batch that has been handed to a connector and that the lane's cursor has not passed yet. */
final class InFlightBatch {
    final Lane lane;
    final LaneRange range;
    final long sentAt;
    boolean acked;

    InFlightBatch(Lane lane, LaneRange range, long sentAt) {
        this.lane = lane;
        this.range = range;
        this.sentAt = sentAt;
    }
}
