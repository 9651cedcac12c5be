package dev.sluice.forward;

/** How long to wait for an ack. A fixed timeout would cut off a large message on a slow link again and again. */
final class Patience {
    private static final int MARGIN = 3;
    private static final int MAX_DOUBLINGS = 10;

    private final long timeoutMillis;
    private double millisPerByte;

    Patience(long timeoutMillis) {
        this.timeoutMillis = timeoutMillis;
    }

    void acked(Flight flight, long now) {
        if (flight.bytesAhead >= Channel.FIRST_LIMIT_BYTES) {
            millisPerByte = (double) (now - flight.sentAt) / flight.bytesAhead;
        }
    }

    long millisFor(Flight flight) {
        long timeouts = Math.min(
                1L << Math.min(flight.lane.stalls, MAX_DOUBLINGS), flight.stretch.bytes() / Channel.FIRST_LIMIT_BYTES);
        // Only a message too large to cut gets more time. Others were sized to the link, so silence means that it is
        // gone.
        long atLastSpeed = flight.oversized ? (long) (MARGIN * millisPerByte * flight.bytesAhead) : 0;
        return Math.max(timeoutMillis * Math.max(1, timeouts), atLastSpeed);
    }
}
