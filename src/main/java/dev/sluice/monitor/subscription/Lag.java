package dev.sluice.monitor.subscription;

import org.jspecify.annotations.Nullable;

/**
 * How far a subscription is behind, in one topic or in all. For an MQTT session the counts are upper bounds, because they
 * include messages that its filters do not match.
 *
 * @param messages the stored messages that it has not acknowledged
 * @param oldestMillis how long the oldest of them has waited, or null if there is none or it cannot be read
 * @param missed the messages that left the log, or expired, before it acknowledged them
 */
public record Lag(long messages, @Nullable Long oldestMillis, long missed) {
    static final Lag NONE = new Lag(0, null, 0);

    Lag plus(Lag other) {
        Long oldest = oldestMillis == null || (other.oldestMillis != null && other.oldestMillis > oldestMillis)
                ? other.oldestMillis
                : oldestMillis;
        return new Lag(messages + other.messages, oldest, missed + other.missed);
    }
}
