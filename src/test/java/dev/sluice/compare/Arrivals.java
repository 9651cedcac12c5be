package dev.sluice.compare;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** Follows a broker's own count of messages, so that every sender's drain is timed in the same way. */
final class Arrivals implements AutoCloseable {
    private static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(60);

    private record Sighting(long nanos, long count) {}

    private final LongSupplier counter;
    private final int pollMillis;
    private final Runnable release;

    Arrivals(LongSupplier counter, int pollMillis, Runnable release) {
        this.counter = counter;
        this.pollMillis = pollMillis;
        this.release = release;
    }

    /** Waits for so many, and gives the rate from the first progress to the last. A peer may add repeats. */
    double rate(long expected) {
        long start = System.nanoTime();
        Sighting first = await(1);
        Sighting last = first.count < expected ? await(expected) : first;
        return last.equals(first)
                ? last.count * 1e9 / (last.nanos - start)
                : (last.count - first.count) * 1e9 / (last.nanos - first.nanos);
    }

    void awaitFirst() {
        await(1);
    }

    void awaitExactly(long expected) {
        assertThat(await(expected).count).as("messages that arrived").isEqualTo(expected);
    }

    private Sighting await(long wanted) {
        Sighting progress = look();
        while (progress.count < wanted) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pollMillis));
            Sighting now = look();
            if (now.count > progress.count) {
                progress = now;
            } else if (now.nanos - progress.nanos > STALL_NANOS) {
                throw new IllegalStateException("only " + now.count + " of " + wanted + " messages arrived");
            }
        }
        return progress;
    }

    private synchronized Sighting look() {
        long count = counter.getAsLong();
        return new Sighting(System.nanoTime(), count);
    }

    @Override
    public synchronized void close() {
        release.run();
    }
}
