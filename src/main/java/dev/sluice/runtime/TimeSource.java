package dev.sluice.runtime;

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

    /** 2026-07-01, shortly before this version was built. A wall clock that shows an earlier time has not been set. */
    long EARLIEST_PLAUSIBLE = 1_782_864_000_000L;

    long wall();

    long monotonic();
}
