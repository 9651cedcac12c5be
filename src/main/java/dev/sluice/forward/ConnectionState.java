package dev.sluice.forward;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The dispatcher's view of one connection. The limit on bytes in flight starts small and grows while acks arrive
 * quickly. A fast link then fills up, and a slow link never queues enough to cause a timeout or delay an urgent
 * message.
 */
final class ConnectionState {
    static final long INITIAL_LIMIT_BYTES = 32 << 10;
    private static final long TARGET_LATENCY_MILLIS = 200;

    final Set<Lane> readyLanes = new HashSet<>();
    /** The lanes whose probes are unanswered, oldest first. */
    private final Set<Lane> probingLanes = new LinkedHashSet<>();

    private final Set<InFlightBatch> unacked = new LinkedHashSet<>();
    private final Set<Lane> ackedLanes = new HashSet<>();
    private final long maxLimitBytes;
    private long limitBytes = INITIAL_LIMIT_BYTES;
    private long bytesInFlight;
    private long minLatencyMillis = Long.MAX_VALUE / 4;
    private long newestAckedSentAt = Long.MIN_VALUE;

    /** How many more batches the connector has requested. */
    long demand;

    long lastResponseAt = Long.MIN_VALUE;
    long lastUsedAt;
    /**
     * When the oldest probe's timeout started. It starts only after all earlier probes are answered, because a thousand
     * probes may be queued.
     */
    long oldestProbeSince;

    ConnectionState(long maxLimitBytes, long now) {
        this.maxLimitBytes = maxLimitBytes;
        this.lastUsedAt = now;
    }

    long bytesInFlight() {
        return bytesInFlight;
    }

    boolean hasRoom() {
        return demand > 0 && bytesInFlight < limitBytes;
    }

    void responded(long now) {
        lastResponseAt = now;
        lastUsedAt = now;
    }

    boolean hasResponded() {
        return lastResponseAt != Long.MIN_VALUE;
    }

    long maxBatchBytes() {
        return limitBytes / 2;
    }

    boolean isIdle() {
        return unacked.isEmpty() && probingLanes.isEmpty();
    }

    @Nullable
    InFlightBatch oldestInFlight() {
        return unacked.isEmpty() ? null : unacked.iterator().next();
    }

    void probeSent(Lane lane, long now) {
        demand--;
        oldestProbeSince = probingLanes.isEmpty() ? now : oldestProbeSince;
        probingLanes.add(lane);
    }

    boolean isProbing(Lane lane) {
        return probingLanes.contains(lane);
    }

    @Nullable
    Lane oldestProbe() {
        return probingLanes.isEmpty() ? null : probingLanes.iterator().next();
    }

    /** Returns whether the lane had an unanswered probe. */
    boolean probeAnswered(Lane lane, long now) {
        oldestProbeSince = lane.equals(oldestProbe()) ? now : oldestProbeSince;
        return probingLanes.remove(lane);
    }

    InFlightBatch batchSent(Lane lane, LaneRange range, long now) {
        demand--;
        bytesInFlight += range.bytes();
        InFlightBatch batch = new InFlightBatch(lane, range, now, bytesInFlight);
        batch.oversized = range.bytes() > limitBytes;
        unacked.add(batch);
        return batch;
    }

    void batchAcked(InFlightBatch batch, long now) {
        unacked.remove(batch);
        ackedLanes.add(batch.lane);
        bytesInFlight -= batch.range.bytes();
        newestAckedSentAt = Math.max(newestAckedSentAt, batch.sentAt);
        long latencyMillis = now - batch.sentAt;
        minLatencyMillis = Math.min(minLatencyMillis, latencyMillis);
        if (latencyMillis > Math.max(TARGET_LATENCY_MILLIS, minLatencyMillis * 7 / 4)) {
            limitBytes = Math.max(INITIAL_LIMIT_BYTES, limitBytes - batch.range.bytes() / 2);
        } else {
            limitBytes = Math.min(maxLimitBytes, limitBytes + batch.range.bytes());
        }
    }

    List<Lane> lanesInFlight() {
        return unacked.stream().map(batch -> batch.lane).distinct().toList();
    }

    /** Returns the lanes that may have caused a stall. An empty list means that the link is the cause. */
    List<Lane> suspects(InFlightBatch stalled) {
        if (newestAckedSentAt > stalled.sentAt) {
            return List.of(stalled.lane);
        }
        return lanesInFlight().stream()
                .filter(lane -> !ackedLanes.contains(lane))
                .toList();
    }
}
