package dev.sluice.upstream.pulsar.produce;

/**
 * Keeps a topic's size limit from reordering messages. A broker does not tell that limit, and after it has refused a
 * batch it stores the next one. So a batch follows only batches of a size that the broker has accepted, or, without
 * fences, batches that are no larger, because it is refused if they are. Only a limit that is lowered gets past this.
 */
final class BatchSizePolicy {
    /** Waiting for the broker to accept a new size idles the link for one round trip in at most this many. */
    private static final int ROUND_TRIPS_PER_WAIT = 50;

    private int maxRawBytes;

    // Sizes as the broker counts them.
    private int acceptedBytes;
    private int largestBuiltBytes;

    private long largestBuiltAt;
    private long minLatencyMillis = Long.MAX_VALUE;

    BatchSizePolicy(int maxRawBytes) {
        this.maxRawBytes = maxRawBytes;
    }

    /** Returns the uncompressed size at which a batch takes no more messages. */
    int maxRawBytes() {
        return maxRawBytes;
    }

    /**
     * Returns whether to send a batch in two halves. A batch that is slightly larger than all before it would make the
     * next one wait for a round trip, and would gain little.
     */
    boolean shouldSplit(int bytes, long now) {
        if (bytes <= largestBuiltBytes) {
            return false;
        }
        if (bytes <= largestBuiltBytes + largestBuiltBytes / 8
                && minLatencyMillis != Long.MAX_VALUE
                && now - largestBuiltAt < ROUND_TRIPS_PER_WAIT * minLatencyMillis) {
            return true;
        }
        largestBuiltBytes = bytes;
        largestBuiltAt = now;
        return false;
    }

    /**
     * Returns whether a batch may be sent now. If not, it may be after an answer.
     *
     * @param isFenced whether a fence goes first. A stored fence costs new producer names, and so may cost duplicates.
     */
    boolean maySend(int bytes, int largestInFlight, boolean isFenced) {
        return largestInFlight <= acceptedBytes || (!isFenced && bytes >= largestInFlight);
    }

    void onAccepted(int bytes, long latencyMillis) {
        acceptedBytes = Math.max(acceptedBytes, bytes);
        minLatencyMillis = Math.min(minLatencyMillis, latencyMillis);
    }

    /** Records that the broker has refused a batch of several messages. */
    void onTooLarge(int rawBytes) {
        maxRawBytes = Math.min(maxRawBytes, rawBytes / 2);
    }

    /** Stops relying on earlier answers, because the limit may have changed since. */
    void forgetAccepted() {
        acceptedBytes = largestBuiltBytes = 0;
    }
}
