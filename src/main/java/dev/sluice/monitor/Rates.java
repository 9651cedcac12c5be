package dev.sluice.monitor;

import dev.sluice.message.internal.Json;
import org.jspecify.annotations.Nullable;

/** How a backlog has moved over the last {@code millis}. */
record Rates(BacklogCounts before, BacklogCounts now, long millis) {
    /** To a tenth. Over less than a second, as just after a start, one request would look like a flood. */
    static double perSecond(long count, long millis) {
        return Math.round(count * 10_000.0 / Math.max(millis, 1_000)) / 10.0;
    }

    /** How long until nothing is pending, if the backlog is shrinking and goes on so. */
    @Nullable
    Long drainMillis() {
        long shrunk = before.pending() - now.pending();
        return now.pending() > 0 && shrunk > 0 ? (Long) Math.round((double) now.pending() * millis / shrunk) : null;
    }

    Json addTo(Json object) {
        BacklogCounts change = now.minus(before);
        return object.put("acceptedPerSecond", perSecond(change.accepted(), millis))
                .put("deliveredPerSecond", perSecond(change.delivered(), millis))
                .putNullable("drainMillis", drainMillis());
    }
}
