package dev.sluice.store;

import java.util.concurrent.TimeUnit;

/** The device's two clocks, in milliseconds. Tests pass in their own. */
public interface TimeSource {
    TimeSource SYSTEM = new TimeSource() {
        @Override
        public long wall() {
            return System.currentTimeMillis();
        }

        @Override
        public long monotonic() {
            return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
        }
    };

    /** 2025-01-01. A wall clock that shows an earlier time has not been set. */
    long EARLIEST_PLAUSIBLE = 1_735_689_600_000L;

    long wall();

    long monotonic();
}
