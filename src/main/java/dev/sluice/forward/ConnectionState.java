package dev.sluice.forward;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * The dispatcher's view of one subscription of the connector. The limit on bytes in flight starts small and grows while
 * acks arrive quickly. A fast link then fills up, and a slow link never queues enough to delay an urgent message.
 */
final class ConnectionState {
    static final long INITIAL_LIMIT_BYTES = 32 << 10;
    /** A connector keeps kilobytes for each topic that it is asked about, even while the cluster cannot be reached. */
    static final int MAX_PROBES = 1_000;

    private static final long TARGET_LATENCY_MILLIS = 200;
    private static final long IDLE_TIMEOUT_MILLIS = TimeUnit.MINUTES.toMillis(5);
    private static final long WATCHDOG_MILLIS = TimeUnit.HOURS.toMillis(2);

    private final Set<Lane> readyLanes = new HashSet<>();
    private final Set<Lane> probingLanes = new HashSet<>();
    private final Set<InFlightBatch> unacked = new HashSet<>();
    private final long maxLimitBytes;
    private final ForwardingMemory.Share memory;
    private long limitBytes = INITIAL_LIMIT_BYTES;
    private long bytesInFlight;
    private long minLatencyMillis = Long.MAX_VALUE / 4;
    private boolean responded;
    private long lastActiveAt;

    /** How many more batches the connector has requested. */
    long demand;

    ConnectionState(long maxLimitBytes, ForwardingMemory.Share memory, long now) {
        this.memory = memory;
        this.maxLimitBytes = maxLimitBytes;
        this.lastActiveAt = now;
    }

    long bytesInFlight() {
        return bytesInFlight;
    }

    boolean hasRoom() {
        return bytesInFlight < limitBytes && memory.hasRoom();
    }

    long maxBatchBytes() {
        return limitBytes / 2;
    }

    boolean hasResponded() {
        return responded;
    }

    /** Returns when the connector last answered, or was given work while it had none. */
    long lastActiveAt() {
        return lastActiveAt;
    }

    /** Returns when to end the subscription if it is still idle. */
    long idleTimeoutAt() {
        return lastActiveAt + IDLE_TIMEOUT_MILLIS;
    }

    /**
     * Returns when a silent connector is assumed to be stuck. Connectors enforce the real timeouts, so this is late: it
     * allows a millisecond for each byte in flight.
     */
    long stuckAt() {
        return lastActiveAt + WATCHDOG_MILLIS + bytesInFlight;
    }

    boolean isIdle() {
        return unacked.isEmpty() && probingLanes.isEmpty();
    }

    /** Returns whether the connector keeps a producer for a lane of this kind. */
    boolean hasReadyLane(Predicate<Lane> kind) {
        return readyLanes.stream().anyMatch(kind);
    }

    boolean isReady(Lane lane) {
        return readyLanes.contains(lane);
    }

    boolean hasRoomForProbe() {
        return probingLanes.size() < MAX_PROBES;
    }

    boolean isProbing(Lane lane) {
        return probingLanes.contains(lane);
    }

    boolean isUnacked(InFlightBatch batch) {
        return unacked.contains(batch);
    }

    void probeSent(Lane lane, long now) {
        emitted(now);
        probingLanes.add(lane);
    }

    void probeAcked(Lane lane, long now) {
        answered(now);
        probingLanes.remove(lane);
        readyLanes.add(lane);
    }

    InFlightBatch batchSent(Lane lane, LaneRange range, long now) {
        emitted(now);
        bytesInFlight += range.bytes();
        InFlightBatch batch = new InFlightBatch(lane, range, now);
        unacked.add(batch);
        return batch;
    }

    void batchAcked(InFlightBatch batch, long now) {
        answered(now);
        remove(batch);
        long latencyMillis = now - batch.sentAt;
        // A batch that has queued for at most an eighth of a round trip shows that the link can take eight times as
        // much.
        boolean isFarFromFull =
                Math.abs(latencyMillis - minLatencyMillis) <= minLatencyMillis / 8 && batch.lane.unsent() > 0;
        minLatencyMillis = Math.min(minLatencyMillis, latencyMillis);
        // A full link needs over two round trips of data, because batches also wait in the connector to be merged.
        if (latencyMillis > Math.max(TARGET_LATENCY_MILLIS, minLatencyMillis * 9 / 4)) {
            limitBytes = Math.max(INITIAL_LIMIT_BYTES, limitBytes - batch.range.bytes() / 2);
        } else {
            limitBytes = Math.min(maxLimitBytes, limitBytes + batch.range.bytes() * (isFarFromFull ? 7 : 1));
        }
    }

    /** Forgets the lane's probe and batches, which the connector has discarded. The lane needs a new probe. */
    void laneFailed(Lane lane, long now) {
        answered(now);
        probingLanes.remove(lane);
        readyLanes.remove(lane);
        lane.inFlight().forEach(this::remove);
    }

    List<Lane> lanesInFlight() {
        return unacked.stream().map(batch -> batch.lane).distinct().toList();
    }

    private void remove(InFlightBatch batch) {
        if (unacked.remove(batch)) {
            bytesInFlight -= batch.range.bytes();
            memory.release(batch.range.memoryBytes());
        }
    }

    private void emitted(long now) {
        demand--;
        lastActiveAt = isIdle() ? now : lastActiveAt;
    }

    private void answered(long now) {
        responded = true;
        lastActiveAt = now;
    }
}
