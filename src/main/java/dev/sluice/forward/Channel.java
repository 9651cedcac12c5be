package dev.sluice.forward;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the dispatcher knows of one connection. Its limit on bytes in flight starts small and grows while acks come
 * promptly, so that a fast link fills and a slow one never holds so much that a timeout or an alarm would suffer.
 */
final class Channel {
    static final long FIRST_LIMIT_BYTES = 32 << 10;
    private static final long PROMPT_MILLIS = 200;

    final Set<Lane> admitted = new HashSet<>();
    /** The lanes whose probes are unanswered, oldest first. */
    private final Set<Lane> probing = new LinkedHashSet<>();

    private final Set<Flight> unacked = new LinkedHashSet<>();
    private final Set<Lane> proven = new HashSet<>();
    private final long maxLimitBytes;
    private long limitBytes = FIRST_LIMIT_BYTES;
    private long bytesInFlight;
    private long leastLatency = Long.MAX_VALUE / 4;
    private long newestAckedSentAt = Long.MIN_VALUE;

    /** How many more messages the connector has asked for. */
    long demand;

    long heardAt = Long.MIN_VALUE;
    long usedAt;
    /** A probe's time runs only once those before it are answered, since a thousand may be waiting their turn. */
    long oldestProbeSince;

    Channel(long maxLimitBytes, long now) {
        this.maxLimitBytes = maxLimitBytes;
        this.usedAt = now;
    }

    long bytesInFlight() {
        return bytesInFlight;
    }

    boolean hasRoom() {
        return demand > 0 && bytesInFlight < limitBytes;
    }

    long maxParcelBytes() {
        return limitBytes / 2;
    }

    boolean isQuiet() {
        return unacked.isEmpty() && probing.isEmpty();
    }

    @Nullable
    Flight oldest() {
        return unacked.isEmpty() ? null : unacked.iterator().next();
    }

    void probe(Lane lane, long now) {
        demand--;
        oldestProbeSince = probing.isEmpty() ? now : oldestProbeSince;
        probing.add(lane);
    }

    boolean isProbing(Lane lane) {
        return probing.contains(lane);
    }

    @Nullable
    Lane oldestProbe() {
        return probing.isEmpty() ? null : probing.iterator().next();
    }

    /** Says whether the lane had a probe out. */
    boolean answered(Lane lane, long now) {
        oldestProbeSince = lane.equals(oldestProbe()) ? now : oldestProbeSince;
        return probing.remove(lane);
    }

    Flight launch(Lane lane, Stretch stretch, long now) {
        demand--;
        bytesInFlight += stretch.bytes();
        Flight flight = new Flight(lane, stretch, now, bytesInFlight);
        flight.oversized = stretch.bytes() > limitBytes;
        unacked.add(flight);
        return flight;
    }

    void acked(Flight flight, long now) {
        unacked.remove(flight);
        proven.add(flight.lane);
        bytesInFlight -= flight.stretch.bytes();
        newestAckedSentAt = Math.max(newestAckedSentAt, flight.sentAt);
        long latency = now - flight.sentAt;
        leastLatency = Math.min(leastLatency, latency);
        if (latency > Math.max(PROMPT_MILLIS, leastLatency * 7 / 4)) {
            limitBytes = Math.max(FIRST_LIMIT_BYTES, limitBytes - flight.stretch.bytes() / 2);
        } else {
            limitBytes = Math.min(maxLimitBytes, limitBytes + flight.stretch.bytes());
        }
    }

    List<Lane> lanesInFlight() {
        return unacked.stream().map(flight -> flight.lane).distinct().toList();
    }

    /** The lanes that may be the cause of a stall. If there are none, the link is. */
    List<Lane> suspects(Flight stalled) {
        if (newestAckedSentAt > stalled.sentAt) {
            return List.of(stalled.lane);
        }
        return lanesInFlight().stream().filter(lane -> !proven.contains(lane)).toList();
    }
}
