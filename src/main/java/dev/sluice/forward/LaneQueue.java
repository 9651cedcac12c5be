package dev.sluice.forward;

import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The lanes that have unsent messages, sorted by what each does next. Finding the next lane therefore does not take
 * longer with more topics. A lane must be {@linkplain #update updated} after each change to it or to the connection.
 */
final class LaneQueue {
    private final NavigableSet<Lane> toProbe = new TreeSet<>(Lane.SEND_ORDER);
    private final NavigableSet<Lane> toSend = new TreeSet<>(Lane.SEND_ORDER);
    private final NavigableSet<Lane> delayed = new TreeSet<>(
            Comparator.<Lane>comparingLong(lane -> lane.delayedUntil).thenComparing(lane -> lane.topic));
    private long turns;

    /** Sorts the lane in anew. A lane that waits for an answer of the connector is left out. */
    void update(Lane lane, @Nullable ConnectionState connection, long now) {
        remove(lane);
        if (lane.unsent() == 0) {
            return;
        }
        if (lane.readyAt() > now) {
            lane.delayedUntil = lane.readyAt();
            delayed.add(lane);
        } else if (connection != null && connection.isReady(lane)) {
            if (!(lane.retry.isFailing() && lane.hasInFlight())) {
                toSend.add(lane);
            }
        } else if (connection == null || !connection.isProbing(lane)) {
            toProbe.add(lane);
        }
    }

    /** Returns the lane whose turn it is. Without room, only a lane that needs a probe can have its turn. */
    @Nullable
    Lane next(@Nullable ConnectionState connection, boolean hasRoom, long now) {
        while (nextDueAt() <= now) {
            update(delayed.first(), connection, now);
        }
        Lane sending = hasRoom && !toSend.isEmpty() ? toSend.first() : null;
        boolean mayProbe = connection == null || connection.hasRoomForProbe();
        Lane probing = !mayProbe || toProbe.isEmpty() ? null : toProbe.first();
        return probing == null || (sending != null && Lane.SEND_ORDER.compare(sending, probing) < 0)
                ? sending
                : probing;
    }

    /** Takes the lane out. When it is updated, it comes behind the other lanes of its priority. */
    void takeTurn(Lane lane) {
        remove(lane);
        lane.lastTurn = ++turns;
    }

    /** Returns when the next linger or back-off ends, or {@link Long#MAX_VALUE}. */
    long nextDueAt() {
        return delayed.isEmpty() ? Long.MAX_VALUE : delayed.first().delayedUntil;
    }

    void remove(Lane lane) {
        if (!toSend.remove(lane) && !toProbe.remove(lane)) {
            delayed.remove(lane);
        }
    }
}
