package dev.sluice.message;

/**
 * Whom a batch waits for. Senders that shared a sync will likely be back at once. Without a short wait for them they
 * would split into two groups that take turns, at half the rate. A lone sender is never waited for. Not thread-safe.
 */
public final class Company {
    private long lastTotal;
    private long expected;
    private long patienceNanos;

    public Company() {}

    /** Call it before the senders hear their answer. {@code total} counts them, and those who wait behind them. */
    public void served(long senders, long total, long tookNanos) {
        // A burst that was split in two shows its size only at the first answer.
        expected = senders > 1 ? Math.max(total, lastTotal) : 0;
        lastTotal = total;
        patienceNanos = tookNanos / 2;
    }

    /** For when no more can come. */
    public void giveUp() {
        expected = 0;
    }

    public long missing(long present) {
        return Math.max(0, expected - present);
    }

    public long patienceNanos() {
        return patienceNanos;
    }
}
