package dev.sluice.message;

import java.util.concurrent.TimeUnit;

/**
 * Whom a batch waits for. Senders that shared a sync will likely be back at once. Without a short wait for them they
 * would split into two groups that take turns, at half the rate. After a batch of one, nobody is waited for. Times are
 * as from {@link System#nanoTime}. Not thread-safe.
 */
public final class Company {
    private static final long MAX_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private long lastTotal;
    private long lastNanos = Long.MAX_VALUE;
    private long expected;
    private long servedAt;
    private long waitNanos;

    public Company() {}

    /** Call it before the senders hear their answer. {@code total} counts them, and those who wait behind them. */
    public void served(long senders, long total, long startedAt, long now) {
        // A burst that was split in two shows its size only at the first answer.
        expected = senders > 1 ? Math.max(total, lastTotal) : 0;
        lastTotal = total;
        servedAt = now;
        // One stall must not delay the next batch too.
        waitNanos = Math.min(Math.min(now - startedAt, lastNanos) / 2, MAX_WAIT_NANOS);
        lastNanos = now - startedAt;
    }

    /** For when no more can come. */
    public void giveUp() {
        expected = 0;
    }

    public boolean isComplete(long present) {
        return present >= expected;
    }

    /** How long a batch that begins now may wait. One that begins late has no company to expect. */
    public long patienceNanos(long now) {
        return Math.max(0, Math.min(waitNanos, 2 * waitNanos - (now - servedAt)));
    }
}
