package dev.sluice.compare.load;

import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;

/**
 * Client work whose bytes and connections are prepared in advance, so that the measured time is mostly the server's.
 */
public interface Load extends AutoCloseable {
    /** Returns once all is acknowledged. */
    void run() throws Exception;

    @Override
    default void close() throws IOException {}

    default Load closing(Closeable resource) {
        Load work = this;
        return new Load() {
            @Override
            public void run() throws Exception {
                work.run();
            }

            @Override
            public void close() throws IOException {
                resource.close();
            }
        };
    }

    default void runAndClose() throws Exception {
        try (Load load = this) {
            load.run();
        }
    }

    /** For clients that batch by themselves: sends a message whenever fewer than {@code inFlight} are unanswered. */
    static Load windowed(int messages, int inFlight, IntFunction<Future<?>> send) {
        return () -> {
            Future<?>[] window = new Future<?>[inFlight];
            for (int i = 0; i < messages + inFlight; i++) {
                if (window[i % inFlight] != null) {
                    window[i % inFlight].get();
                }
                window[i % inFlight] = i < messages ? send.apply(i) : null;
            }
        };
    }

    /** Runs the steps at a fixed rate, and returns the {@link System#nanoTime} for which each was planned. */
    static long[] paced(int steps, int perSecond, IntConsumer step) {
        long start = System.nanoTime();
        long[] planned = new long[steps];
        for (int i = 0; i < steps; i++) {
            planned[i] = start + i * 1_000_000_000L / perSecond;
            while (System.nanoTime() < planned[i]) {
                LockSupport.parkNanos(planned[i] - System.nanoTime());
            }
            step.accept(i);
        }
        return planned;
    }
}
