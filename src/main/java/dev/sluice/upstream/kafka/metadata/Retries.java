package dev.sluice.upstream.kafka.metadata;

import dev.sluice.message.internal.Backoff;
import dev.sluice.upstream.UpstreamException;

/** Short pauses between attempts while a cluster moves a leader or creates a topic, up to a total. Not thread-safe. */
public final class Retries {
    private static final long INITIAL_PAUSE_MILLIS = 50;
    private static final long MAX_PAUSE_MILLIS = 1_000;

    /** A step that may fail with an {@link UpstreamException}. */
    public interface Attempt {
        void run() throws InterruptedException;
    }

    private final Backoff backoff = new Backoff(INITIAL_PAUSE_MILLIS, MAX_PAUSE_MILLIS);
    private final long maxTotalMillis;
    private long totalMillis;

    public Retries(long maxTotalMillis) {
        this.maxTotalMillis = maxTotalMillis;
    }

    /** Repeats a step for as long as the topic is unavailable and the total allows. */
    public void whileUnavailable(Attempt attempt) throws InterruptedException {
        while (true) {
            try {
                attempt.run();
                return;
            } catch (UpstreamException e) {
                if (e.scope() != UpstreamException.Scope.TOPIC_UNAVAILABLE) {
                    throw e;
                }
                pauseOrThrow(e);
            }
        }
    }

    /** Waits before the next attempt, or throws the cause of the last failure if the total is used up. */
    public void pauseOrThrow(UpstreamException cause) throws InterruptedException {
        if (totalMillis >= maxTotalMillis) {
            throw cause;
        }
        long millis = backoff.nextDelayMillis();
        totalMillis += millis;
        Thread.sleep(millis);
    }

    public void reset() {
        backoff.reset();
        totalMillis = 0;
    }
}
