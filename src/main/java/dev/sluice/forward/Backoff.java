package dev.sluice.forward;

import java.util.random.RandomGenerator;

/** Waits that double up to a cap, each cut by a random part so that a fleet does not retry in step. */
final class Backoff {
    private static final long FIRST_MILLIS = 100;

    private final long capMillis;
    private long nextMillis = FIRST_MILLIS;
    private long until = Long.MIN_VALUE;

    Backoff(long capMillis) {
        this.capMillis = capMillis;
    }

    void failed(long now, RandomGenerator random) {
        until = now + nextMillis / 2 + random.nextLong(nextMillis / 2 + 1);
        nextMillis = Math.min(capMillis, nextMillis * 2);
    }

    void succeeded() {
        nextMillis = FIRST_MILLIS;
    }

    long until() {
        return until;
    }
}
