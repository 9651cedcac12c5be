package dev.sluice.monitor;

import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import java.util.Collection;

/**
 * What has become of the messages of one lane or of several. The counts survive restarts. {@code accepted} is the sum
 * of all others except {@code retimed}, which counts messages that were delivered with the present time in place of
 * their own.
 */
public record MessageCounts(
        long pending,
        long delivered,
        long deadLetters,
        long accepted,
        long delayed,
        long expired,
        long superseded,
        long dropped,
        long lost,
        long cancelled,
        long retimed) {
    static MessageCounts of(Collection<LaneState> lanes) {
        return new MessageCounts(
                lanes.stream().mapToLong(LaneState::pending).sum(),
                sum(lanes, LaneCounter.DELIVERED),
                sum(lanes, LaneCounter.DEAD_LETTERS),
                sum(lanes, LaneCounter.ACCEPTED),
                sum(lanes, LaneCounter.DELAYED),
                sum(lanes, LaneCounter.EXPIRED),
                sum(lanes, LaneCounter.SUPERSEDED),
                sum(lanes, LaneCounter.DROPPED),
                sum(lanes, LaneCounter.LOST),
                sum(lanes, LaneCounter.CANCELLED),
                sum(lanes, LaneCounter.RETIMED));
    }

    private static long sum(Collection<LaneState> lanes, LaneCounter counter) {
        return lanes.stream().mapToLong(lane -> lane.count(counter)).sum();
    }
}
