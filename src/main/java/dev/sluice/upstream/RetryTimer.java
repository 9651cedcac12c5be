package dev.sluice.upstream;

import dev.sluice.message.internal.Backoff;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;

/** The earliest time at which a lane, a cluster, a mirror or a status report may be tried again. Not thread-safe. */
public final class RetryTimer {
    private static final long INITIAL_DELAY_MILLIS = 100;

    /** A retry may cost a TLS handshake. At this interval, a refusal that nobody fixes costs under a megabyte a day. */
    private static final long MAX_DELAY_AFTER_REFUSAL_MILLIS = TimeUnit.MINUTES.toMillis(20);

    private final Backoff afterOutage;
    private final Backoff afterRefusal;
    private long retryAt = Long.MIN_VALUE;
    private boolean failing;

    /**
     * Creates a timer for attempts that open one connection.
     *
     * @param maxDelayMillis the longest delay after a failure that ends without anyone's help
     */
    public RetryTimer(long maxDelayMillis) {
        this(maxDelayMillis, 1);
    }

    /** Creates a timer for attempts that open several connections. After refusals, it waits that many times longer. */
    public RetryTimer(long maxDelayMillis, int connections) {
        afterOutage = new Backoff(INITIAL_DELAY_MILLIS, maxDelayMillis);
        afterRefusal = new Backoff(INITIAL_DELAY_MILLIS, connections * MAX_DELAY_AFTER_REFUSAL_MILLIS);
    }

    public void failed(UpstreamException.Scope scope, long now, RandomGenerator jitter) {
        failing = true;
        retryAt = now + (scope.needsPerson() ? afterRefusal : afterOutage).nextDelayMillis(jitter);
    }

    public void succeeded() {
        failing = false;
        afterOutage.reset();
        afterRefusal.reset();
    }

    /** Allows one attempt at once. If that fails too, the delays go on from where they were. */
    public void skipDelay() {
        retryAt = Long.MIN_VALUE;
    }

    public boolean isFailing() {
        return failing;
    }

    public long retryAt() {
        return retryAt;
    }
}
