package dev.sluice.forward;

/**
 * Keeps the bytes on the wire to a rate. What a parcel will cost is known only once the client has compressed it, so
 * parcels in flight are charged an estimate, and the wire's own count settles the bill.
 */
final class Pacer {
    private static final double BURST_SECONDS = 0.3;
    private static final double PARCEL_SECONDS = 0.2;
    private static final double FORGETTING = 0.9;

    private final long bytesPerSecond;
    private double credit;
    private long creditAt = Long.MIN_VALUE;
    private long wireBytes;
    private double recentWire = 1;
    private double recentAcked = 1;

    /** @param bytesPerSecond 0 for no limit */
    Pacer(long bytesPerSecond) {
        this.bytesPerSecond = bytesPerSecond;
    }

    /** @param totalWireBytes all that the cluster's connections have written so far */
    void update(long now, long totalWireBytes, long bytesInFlight) {
        credit += creditAt == Long.MIN_VALUE ? 0 : (now - creditAt) / 1000.0 * bytesPerSecond;
        credit -= (double) (totalWireBytes - wireBytes);
        credit = Math.min(credit, bytesPerSecond * BURST_SECONDS + bytesInFlight * ratio());
        recentWire += (double) (totalWireBytes - wireBytes);
        wireBytes = totalWireBytes;
        creditAt = now;
    }

    void acked(long bytes) {
        recentWire *= FORGETTING;
        recentAcked = (recentAcked + (double) bytes) * FORGETTING;
    }

    /** How long the next parcel must wait. */
    long waitMillis(long bytesInFlight) {
        double debt = bytesInFlight * ratio() - credit;
        return bytesPerSecond == 0 || debt <= 0 ? 0 : (long) Math.ceil(debt * 1000 / bytesPerSecond);
    }

    /** Small parcels keep the rate even, and let an urgent one in soon. */
    long maxParcelBytes() {
        return bytesPerSecond == 0 ? Long.MAX_VALUE : (long) (bytesPerSecond * PARCEL_SECONDS / ratio()) + 1;
    }

    private double ratio() {
        return Math.max(0.02, Math.min(1, recentWire / recentAcked));
    }
}
