package dev.sluice.upstream.kafka.metadata;

import dev.sluice.store.log.StoreClock;
import java.util.concurrent.TimeUnit;

/** Lower bounds on the cluster's clock. A device whose clock is behind uses them for the current time. */
public final class BrokerClockEstimate {
    private static final long MAX_TRUSTED_AHEAD_MILLIS = TimeUnit.DAYS.toMillis(1);
    private static final long UNKNOWN = Long.MIN_VALUE / 2;
    private static final long DISPROVED = UNKNOWN + 1;

    /** A bound from a timestamp that the broker has accepted, as an offset from the store's elapsed time. */
    private long provenOffset = UNKNOWN;

    /**
     * The same bound, from another producer's newest timestamp. Not verified: that record may predate the topic's limit
     * on timestamps. So only topics that have such a limit use this bound.
     */
    private long hintedOffset = UNKNOWN;

    /** If the broker refuses future timestamps, an accepted timestamp gives a lower bound on its clock. */
    public void timestampAccepted(long timestamp, TopicRules rules, StoreClock.Reading now) {
        provenOffset = Math.max(provenOffset, offset(timestamp, rules, now));
    }

    public void timestampFound(long timestamp, TopicRules rules, StoreClock.Reading now) {
        hintedOffset = Math.max(hintedOffset, offset(timestamp, rules, now));
    }

    public void hintRefused() {
        hintedOffset = DISPROVED;
    }

    private static long offset(long timestamp, TopicRules rules, StoreClock.Reading now) {
        return timestamp > 0 && boundsBrokerClock(rules)
                ? timestamp - 2 * rules.maxAheadMillis() - now.elapsed()
                : UNKNOWN;
    }

    /** Returns whether the broker's clock is unknown and a record of a topic with these rules would bound it. */
    public boolean needsHint(TopicRules rules) {
        return provenOffset == UNKNOWN && hintedOffset == UNKNOWN && boundsBrokerClock(rules);
    }

    private static boolean boundsBrokerClock(TopicRules rules) {
        return rules.known() && rules.maxAheadMillis() <= MAX_TRUSTED_AHEAD_MILLIS;
    }

    /** Returns the device's time, or the broker's if the device is known to be behind. */
    public long provenTime(StoreClock.Reading now) {
        return Math.max(now.wall(), now.elapsed() + provenOffset);
    }

    /**
     * Like {@link #provenTime}, but also uses the unverified bound if the topic's limit would expose an error in it.
     */
    public long currentTime(TopicRules rules, StoreClock.Reading now) {
        return Math.max(provenTime(now), boundsBrokerClock(rules) ? now.elapsed() + hintedOffset : UNKNOWN);
    }
}
