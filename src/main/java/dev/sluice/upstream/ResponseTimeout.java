package dev.sluice.upstream;

/**
 * Decides how long a connection may make no progress before it counts as dead. A fixed timeout would cut off a large
 * request on a slow link again and again, so this one adds the time that the outstanding bytes need at the link's
 * measured speed, and grows after each expiry. One instance serves all connections to a cluster, and outlives them.
 * Thread-safe.
 */
public final class ResponseTimeout {
    /** The slowest link that must work: 16 kbit/s, which leaves a margin below the documented 20. */
    private static final double SLOWEST_MILLIS_PER_BYTE = 0.5;

    /** The latency of fewer bytes is mostly the round trip, and says little about the link's speed. */
    private static final long MIN_SAMPLE_BYTES = 8 << 10;

    /** About what the kernel buffers for a slow connection. Writing more than this shows as progress. */
    private static final long UNOBSERVED_BYTES = 64 << 10;

    private static final int SPEED_MARGIN = 3;

    /** The limit on the growth for a small request, which a broker may throttle by delaying its response. */
    private static final int MAX_GROWTH = 8;

    private final long baseMillis;
    private double millisPerByte = Double.NaN;
    private long lastSilenceMillis;
    private int expiries;

    /** Creates the timeout from its base, which is the cluster's {@code request-timeout}. */
    public ResponseTimeout(long baseMillis) {
        this.baseMillis = baseMillis;
    }

    /**
     * Returns the allowed time without progress, given the size of the unanswered messages. With none it is the base.
     */
    public synchronized long millisFor(long outstandingBytes) {
        if (outstandingBytes == 0) {
            return baseMillis;
        }
        double slowest = outstandingBytes * SLOWEST_MILLIS_PER_BYTE;
        double expected = Double.isNaN(millisPerByte)
                ? UNOBSERVED_BYTES * SLOWEST_MILLIS_PER_BYTE
                : SPEED_MARGIN * millisPerByte * outstandingBytes;
        double grown = Math.max(Math.scalb((double) baseMillis, expiries), 2.0 * lastSilenceMillis);
        double limit = Math.max((double) MAX_GROWTH * baseMillis, baseMillis + slowest);
        return (long) Math.max(baseMillis + Math.min(expected, slowest), Math.min(grown, limit));
    }

    /** Returns the longest silence that a slow link alone can explain. Earlier silences do not change it. */
    public long millisOnSlowestLink(long outstandingBytes) {
        return baseMillis + (long) (outstandingBytes * SLOWEST_MILLIS_PER_BYTE);
    }

    /**
     * Records a response to messages.
     *
     * @param bytesAhead the size of the request and of all that was unanswered when it was sent
     * @param silenceMillis how long the connection had made no progress before this response
     */
    public synchronized void onResponse(long bytesAhead, long latencyMillis, long silenceMillis) {
        if (bytesAhead >= MIN_SAMPLE_BYTES) {
            millisPerByte = (double) latencyMillis / bytesAhead;
        }
        lastSilenceMillis = silenceMillis;
        expiries = 0;
    }

    /** Records that a connection was closed for its silence while messages were outstanding. */
    public synchronized void onExpiry() {
        expiries++;
    }
}
