package dev.sluice.upstream;

/**
 * A token bucket for bytes on the wire. A batch's size on the wire is known only after the client has compressed it, so
 * batches in flight are charged an estimate, which the measured byte count later replaces.
 */
public final class RateLimiter {
    private static final double BURST_SECONDS = 0.3;
    private static final double BATCH_SECONDS = 0.2;
    private static final double DECAY = 0.9;

    private final long bytesPerSecond;
    private double creditBytes;
    private long creditAt = Long.MIN_VALUE;
    private long wireBytes;
    private double recentWireBytes = 1;
    private double recentAckedBytes = 1;

    /** Creates a limiter. A rate of 0 means no limit. */
    public RateLimiter(long bytesPerSecond) {
        this.bytesPerSecond = bytesPerSecond;
    }

    /**
     * Adds the credit earned since the last call, and charges the bytes transferred since then.
     *
     * @param totalWireBytes the bytes that the cluster's connections have transferred so far
     */
    public void update(long now, long totalWireBytes, long bytesInFlight) {
        if (creditAt == Long.MIN_VALUE) {
            // Earlier traffic is not this limiter's to pay for.
            wireBytes = totalWireBytes;
            creditAt = now;
        }
        creditBytes += (now - creditAt) / 1000.0 * bytesPerSecond;
        creditBytes -= (double) (totalWireBytes - wireBytes);
        creditBytes = Math.min(creditBytes, bytesPerSecond * BURST_SECONDS + bytesInFlight * compressionRatio());
        recentWireBytes += (double) (totalWireBytes - wireBytes);
        wireBytes = totalWireBytes;
        creditAt = now;
    }

    public void acked(long bytes) {
        recentWireBytes *= DECAY;
        recentAckedBytes = (recentAckedBytes + (double) bytes) * DECAY;
    }

    /** Returns how long the next batch must wait. */
    public long waitMillis(long bytesInFlight) {
        double debt = bytesInFlight * compressionRatio() - creditBytes;
        return bytesPerSecond == 0 || debt <= 0 ? 0 : (long) Math.ceil(debt * 1000 / bytesPerSecond);
    }

    /** Small batches keep the rate even and let an urgent batch go soon. */
    public long maxBatchBytes() {
        return bytesPerSecond == 0 ? Long.MAX_VALUE : (long) (bytesPerSecond * BATCH_SECONDS / compressionRatio()) + 1;
    }

    private double compressionRatio() {
        return Math.max(0.02, Math.min(1, recentWireBytes / recentAckedBytes));
    }
}
