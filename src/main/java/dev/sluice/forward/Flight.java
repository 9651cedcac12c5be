package dev.sluice.forward;

/** A stretch that has been handed to a connector and is not yet behind the cursor. */
final class Flight {
    final Lane lane;
    final Stretch stretch;
    final long sentAt;
    /** Its own bytes and those that were queued on the link before it. */
    final long bytesAhead;

    /** It is much more than was asked for, since a message cannot be cut. */
    boolean oversized;

    boolean acked;

    Flight(Lane lane, Stretch stretch, long sentAt, long bytesAhead) {
        this.lane = lane;
        this.stretch = stretch;
        this.sentAt = sentAt;
        this.bytesAhead = bytesAhead;
    }
}
