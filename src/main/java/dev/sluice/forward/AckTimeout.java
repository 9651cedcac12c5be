package dev.sluice.forward;

/** Computes the timeout for a batch's ack. A fixed timeout would repeatedly cut off a large message on a slow link. */
final class AckTimeout {
    private static final int MARGIN = 3;
    private static final int MAX_DOUBLINGS = 10;

    private final long requestTimeoutMillis;
    private double millisPerByte;

    AckTimeout(long requestTimeoutMillis) {
        this.requestTimeoutMillis = requestTimeoutMillis;
    }

    void acked(InFlightBatch batch, long now) {
        if (batch.bytesAhead >= ConnectionState.INITIAL_LIMIT_BYTES) {
            millisPerByte = (double) (now - batch.sentAt) / batch.bytesAhead;
        }
    }

    long millisFor(InFlightBatch batch) {
        long timeouts = Math.min(
                1L << Math.min(batch.lane.stalls, MAX_DOUBLINGS),
                batch.range.bytes() / ConnectionState.INITIAL_LIMIT_BYTES);
        // Only an oversized message gets more time. Other batches were sized for the link, so a missing ack means that
        // the link is down.
        long atLastSpeed = batch.oversized ? (long) (MARGIN * millisPerByte * batch.bytesAhead) : 0;
        return Math.max(requestTimeoutMillis * Math.max(1, timeouts), atLastSpeed);
    }
}
