package dev.sluice.forward;

import dev.sluice.message.internal.Backoff;
import dev.sluice.upstream.UpstreamException;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;

/** The earliest time at which a lane or a cluster may be tried again after failures. */
final class RetryTimer {
    private static final long INITIAL_DELAY_MILLIS = 100;

    /** A retry may cost a TLS handshake. At this interval, a refusal that nobody fixes costs under a megabyte a day. */
    private static final long MAX_DELAY_AFTER_REFUSAL_MILLIS = TimeUnit.MINUTES.toMillis(20);

    private final Backoff afterOutage;
    private final Backoff afterRefusal = new Backoff(INITIAL_DELAY_MILLIS, MAX_DELAY_AFTER_REFUSAL_MILLIS);
    private long retryAt = Long.MIN_VALUE;
    private boolean failing;

    /** @param maxDelayMillis the longest delay after a failure that ends without anyone's help */
    RetryTimer(long maxDelayMillis) {
        afterOutage = new Backoff(INITIAL_DELAY_MILLIS, maxDelayMillis);
    }

    void failed(UpstreamException.Scope scope, long now, RandomGenerator jitter) {
        failing = true;
        retryAt = now + (scope.needsPerson() ? afterRefusal : afterOutage).nextDelayMillis(jitter);
    }

    void succeeded() {
        failing = false;
        afterOutage.reset();
        afterRefusal.reset();
    }

    /** Allows one attempt at once. If that fails too, the delays go on from where they were. */
    void skipDelay() {
        retryAt = Long.MIN_VALUE;
    }

    boolean isFailing() {
        return failing;
    }

    long retryAt() {
        return retryAt;
    }
}
