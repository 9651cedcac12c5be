package dev.sluice.monitor;

import org.jspecify.annotations.Nullable;

/**
 * How fast a backlog has changed recently.
 *
 * @param drainMillis the time until nothing is pending at these rates, or null unless the backlog is shrinking
 */
public record Rates(
        double acceptedPerSecond,
        double deliveredPerSecond,
        @Nullable Long drainMillis) {
    static Rates between(BacklogCounts before, BacklogCounts now, long intervalMillis) {
        BacklogCounts change = now.minus(before);
        boolean draining = now.pending() > 0 && change.pending() < 0;
        return new Rates(
                perSecond(change.accepted(), intervalMillis),
                perSecond(change.delivered(), intervalMillis),
                draining ? (Long) Math.round((double) now.pending() * intervalMillis / -change.pending()) : null);
    }

    /**
     * Returns a rate, rounded to a tenth. An interval counts as at least a second, so that one request just after the
     * start does not show as a huge rate.
     */
    static double perSecond(long count, long intervalMillis) {
        return Math.round(count * 10_000.0 / Math.max(intervalMillis, 1_000)) / 10.0;
    }
}
