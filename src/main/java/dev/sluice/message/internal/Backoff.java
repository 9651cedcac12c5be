package dev.sluice.message.internal;

import java.util.random.RandomGenerator;

/**
 * Exponential back-off: each delay is twice the one before, up to a cap. It reads no clock and does not sleep. It is in
 * the library's jar because the library retries too. Not thread-safe.
 */
public final class Backoff {
    private final long initialMillis;
    private final long maxMillis;
    private long nextMillis;

    public Backoff(long initialMillis, long maxMillis) {
        this.initialMillis = initialMillis;
        this.maxMillis = maxMillis;
        this.nextMillis = initialMillis;
    }

    /** Counts a failure, and returns the delay before the next attempt. */
    public long nextDelayMillis() {
        long delay = nextMillis;
        nextMillis = Math.min(maxMillis, 2 * delay);
        return delay;
    }

    /** As {@link #nextDelayMillis()}, shortened at random by up to half, so that a fleet does not retry in step. */
    public long nextDelayMillis(RandomGenerator jitter) {
        long delay = nextDelayMillis();
        return delay / 2 + jitter.nextLong(delay / 2 + 1);
    }

    /** Starts again from the initial delay, after a success. */
    public void reset() {
        nextMillis = initialMillis;
    }
}
