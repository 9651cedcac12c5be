package dev.sluice.forward;

import dev.sluice.message.internal.Backoff;
import java.util.random.RandomGenerator;

/** The earliest time at which a lane or a cluster may be tried again after failures. */
final class RetryTimer {
    private static final long INITIAL_DELAY_MILLIS = 100;

    private final Backoff backoff;
    private long retryAt = Long.MIN_VALUE;

    RetryTimer(long maxDelayMillis) {
        backoff = new Backoff(INITIAL_DELAY_MILLIS, maxDelayMillis);
    }

    void failed(long now, RandomGenerator jitter) {
        retryAt = now + backoff.nextDelayMillis(jitter);
    }

    void succeeded() {
        backoff.reset();
    }

    long retryAt() {
        return retryAt;
    }
}
