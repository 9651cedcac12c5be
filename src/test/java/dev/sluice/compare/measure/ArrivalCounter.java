package dev.sluice.compare.measure;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** Polls a broker's own count of messages, so that every product's drain is timed in the same way. */
public final class ArrivalCounter implements AutoCloseable {
    private static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(60);

    private record Sample(long nanos, long count) {}

    private final LongSupplier counter;
    private final int pollMillis;
    private final Runnable release;

    public ArrivalCounter(LongSupplier counter, int pollMillis, Runnable release) {
        this.counter = counter;
        this.pollMillis = pollMillis;
        this.release = release;
    }

    /**
     * Waits for the expected number of messages, and returns the rate from the first arrival to the last. A peer may
     * send duplicates, so the count may be higher.
     */
    public double rate(long expected) {
        long start = System.nanoTime();
        Sample first = await(1);
        Sample last = first.count < expected ? await(expected) : first;
        return last.equals(first)
                ? last.count * 1e9 / (last.nanos - start)
                : (last.count - first.count) * 1e9 / (last.nanos - first.nanos);
    }

    public void awaitFirst() {
        await(1);
    }

    public void awaitExactly(long expected) {
        assertThat(await(expected).count).as("messages that arrived").isEqualTo(expected);
    }

    private Sample await(long wanted) {
        Sample progress = sample();
        while (progress.count < wanted) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pollMillis));
            Sample now = sample();
            if (now.count > progress.count) {
                progress = now;
            } else if (now.nanos - progress.nanos > STALL_NANOS) {
                throw new IllegalStateException("only " + now.count + " of " + wanted + " messages arrived");
            }
        }
        return progress;
    }

    private synchronized Sample sample() {
        long count = counter.getAsLong();
        return new Sample(System.nanoTime(), count);
    }

    @Override
    public synchronized void close() {
        release.run();
    }
}
