package dev.sluice.forward;

/** A batch that has been handed to a connector and that the lane's cursor has not passed yet. */
final class InFlightBatch {
    final Lane lane;
    final LaneRange range;
    final long sentAt;
    /** The size of this batch plus all bytes that were in flight on the connection when it was sent. */
    final long bytesAhead;

    /** Set if the batch exceeds the connection's limit, which happens because a message cannot be split. */
    boolean oversized;

    boolean acked;

    InFlightBatch(Lane lane, LaneRange range, long sentAt, long bytesAhead) {
        this.lane = lane;
        this.range = range;
        this.sentAt = sentAt;
        this.bytesAhead = bytesAhead;
    }
}
