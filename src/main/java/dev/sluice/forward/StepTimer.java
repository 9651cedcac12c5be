package dev.sluice.forward;

/** The time of a {@link Dispatcher}'s current step, and the earliest time at which it has more to do. */
final class StepTimer {
    /** Cached to avoid reading the clock for each lane. */
    private long startedAt;

    private long wakeAt;

    void startStep(long now) {
        startedAt = now;
        wakeAt = Long.MAX_VALUE;
    }

    long startedAt() {
        return startedAt;
    }

    long wakeAt() {
        return wakeAt;
    }

    /** Asks for the next step no later than at this time. */
    void wakeBy(long time) {
        wakeAt = Math.min(wakeAt, time);
    }

    /** Returns whether {@code time} has been reached. If not, schedules a wake-up for that time. */
    boolean isDue(long time) {
        if (time > startedAt) {
            wakeBy(time);
        }
        return time <= startedAt;
    }
}
