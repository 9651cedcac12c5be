package dev.sluice.upstream.kafka.network;

import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.common.utils.Time;

/**
 * The clock for Kafka's network layer. With the wall clock, a step back would stop all reconnecting until it is over.
 */
final class MonotonicTime implements Time {
    private final long startNanos = System.nanoTime();

    @Override
    public long milliseconds() {
        return TimeUnit.NANOSECONDS.toMillis(nanoseconds() - startNanos);
    }

    @Override
    public long nanoseconds() {
        return System.nanoTime();
    }

    @Override
    public void sleep(long millis) {
        Time.SYSTEM.sleep(millis);
    }

    @Override
    public void waitObject(Object monitor, Supplier<Boolean> condition, long deadlineMillis) {
        throw new UnsupportedOperationException("the network layer never waits on a monitor");
    }
}
