package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.RateLimiter;
import dev.sluice.upstream.UpstreamException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;

/**
 * Decides what is sent to one cluster, and when. Confined to the thread of its {@link ClusterForwarder}.
 *
 * <p>All lanes share one connection. Any failure closes the connection, because only that reliably stops the batches
 * queued behind the failed one. A lane that may be the cause then retries on a second connection, one batch at a time,
 * so that its failures do not affect other lanes.
 */
final class Dispatcher {
    private static final long MAX_BATCH_BYTES = 320 << 10;
    private static final long MAX_BACKOFF_MILLIS = 3_000;
    private static final long IDLE_TIMEOUT_MILLIS = TimeUnit.MINUTES.toMillis(5);

    private final DispatcherIo io;
    private final ClusterSettings settings;
    private final ClusterHealth health;
    private final RandomGenerator random;
    private final SendWindow window;
    private final RateLimiter rateLimiter;
    private final AckTimeout ackTimeout;
    private final RetryTimer retry = new RetryTimer(MAX_BACKOFF_MILLIS);
    /** The lanes with unsettled messages, sorted so that the next lane to send is at or near the front. */
    private final Set<Lane> active = new TreeSet<>(Lane.SEND_ORDER);

    private final Set<Lane> activeWithTtl = new LinkedHashSet<>();
    /** Lanes that failed. They use the isolated connection until one of their batches is acknowledged. */
    private final Set<Lane> suspects = new HashSet<>();

    private final ConnectionSlot shared = new ConnectionSlot(false);
    private final ConnectionSlot isolated = new ConnectionSlot(true);
    private final List<ConnectionSlot> slots = List.of(shared, isolated);
    private boolean paused;
    private boolean stopping;
    private long turns;
    private long wakeAt;
    /** When the current step began. Cached to avoid reading the clock for each lane. */
    private long steppedAt;

    Dispatcher(DispatcherIo io, ClusterSettings settings, ClusterHealth health, RandomGenerator random) {
        this.io = io;
        this.settings = settings;
        this.health = health;
        this.random = random;
        this.window = new SendWindow(io, settings.windowBytes(), this::retireIfDone);
        this.rateLimiter = new RateLimiter(settings.maxBytesPerSecond());
        this.ackTimeout = new AckTimeout(settings.requestTimeoutMillis());
    }

    /** Updates the total number of messages ever queued in the lane. */
    void queued(Lane lane, long total) {
        lane.queued(total, io.now() + settings.lingerMillis());
        if (!lane.isDone() && active.add(lane) && lane.settings.ttlMillis() > 0) {
            activeWithTtl.add(lane);
        }
    }

    private void retireIfDone(Lane lane) {
        if (lane.isDone() && active.remove(lane)) {
            activeWithTtl.remove(lane);
            health.topicDrained(lane.topic, active.isEmpty());
        }
    }

    void endLinger() {
        active.forEach(lane -> lane.lingerUntil = Long.MIN_VALUE);
    }

    void pause(boolean pause) {
        paused = pause;
    }

    /** Stops sending, but continues to process acks and save cursors. */
    void stop() {
        stopping = true;
    }

    boolean isQuiescent() {
        return window.isSaved() && bytesInFlight() == 0;
    }

    void disconnect() {
        slots.forEach(this::close);
    }

    /** Does all work that is due, and returns when to call again if no event arrives earlier. */
    long step() {
        wakeAt = Long.MAX_VALUE;
        steppedAt = io.now();
        slots.forEach(this::checkTimeouts);
        rateLimiter.update(io.now(), io.wireBytes(), bytesInFlight());
        if (!stopping) {
            activeWithTtl.forEach(this::expire);
        }
        if (!stopping && !paused && !active.isEmpty() && isDue(retry.retryAt())) {
            if (!suspects.isEmpty()) {
                fill(isolated);
            }
            fill(shared);
        }
        // Check again, to schedule a wake-up for the timeouts of the batches just sent.
        slots.forEach(this::checkTimeouts);
        wakeAt = Math.min(wakeAt, window.saveIfDue(stopping));
        health.activity(activity());
        return wakeAt;
    }

    private ClusterState activity() {
        if (paused) {
            return ClusterState.PAUSED;
        }
        ConnectionState connection = shared.connection != null ? shared.connection : isolated.connection;
        if (connection == null) {
            return ClusterState.IDLE;
        }
        return connection.hasResponded() ? ClusterState.CONNECTED : ClusterState.CONNECTING;
    }

    /** Skips expired messages, so that a TTL frees disk space even while nothing can be sent. */
    private void expire(Lane lane) {
        if (lane.unsent() > 0 && !lane.hasInFlight() && isDue(lane.nextExpiryAt)) {
            LaneRange range = read(lane, 0);
            lane.nextExpiryAt = io.now() + range.expiresInMillis();
            wakeAt = Math.min(wakeAt, lane.nextExpiryAt);
            skip(lane, range);
        }
    }

    private void fill(ConnectionSlot slot) {
        while (slot.connection == null || slot.connection.demand > 0) {
            ConnectionState connection = slot.connection;
            boolean hasRoom = connection != null && hasRoom(slot, connection);
            Lane lane = active.stream()
                    .filter(candidate -> suspects.contains(candidate) == slot.forSuspects && candidate.unsent() > 0)
                    .filter(candidate -> isDue(candidate.readyAt()))
                    .filter(candidate -> connection == null
                            || (connection.readyLanes.contains(candidate) ? hasRoom : !connection.isProbing(candidate)))
                    .findFirst()
                    .orElse(null);
            if (lane == null) {
                return;
            }
            if (connection == null) {
                ConnectionState opened = new ConnectionState(settings.windowBytes(), io.now());
                io.open(opened);
                slot.connection = opened;
            } else if (connection.readyLanes.contains(lane)) {
                send(slot, connection, lane);
            } else {
                probe(slot, connection, lane);
            }
        }
    }

    private boolean hasRoom(ConnectionSlot slot, ConnectionState connection) {
        return connection.hasRoom()
                && !(slot.forSuspects && connection.bytesInFlight() > 0)
                && window.hasRoom()
                && isDue(steppedAt + rateLimiter.waitMillis(bytesInFlight()));
    }

    private void probe(ConnectionSlot slot, ConnectionState connection, Lane lane) {
        connection.probeSent(lane, io.now());
        io.send(connection, OutboundBatch.probe(lane.topic), failure -> {
            if (slot.connection != connection || !connection.probeAnswered(lane, io.now())) {
                return;
            }
            if (failure != null && failure.scope() != UpstreamException.Scope.TOPIC) {
                fail(slot, connection, lane, failure);
                return;
            }
            connection.responded(io.now());
            if (failure == null) {
                connection.readyLanes.add(lane);
            } else {
                health.clusterResponded();
                block(lane, failure.reason());
            }
        });
    }

    private void send(ConnectionSlot slot, ConnectionState connection, Lane lane) {
        active.remove(lane);
        lane.lastTurn = ++turns;
        active.add(lane);
        LaneRange range = read(
                lane, Math.min(MAX_BATCH_BYTES, Math.min(connection.maxBatchBytes(), rateLimiter.maxBatchBytes())));
        OutboundBatch outbound = range.outbound();
        if (outbound == null) {
            skip(lane, range);
            return;
        }
        InFlightBatch batch = connection.batchSent(lane, range, io.now());
        if (slot.forSuspects) {
            outbound.markLast();
        }
        window.sent(batch);

        io.send(connection, outbound, failure -> {
            if (slot.connection != connection) {
                return;
            }
            if (failure == null) {
                acked(connection, batch);
            } else if (failure.scope() == UpstreamException.Scope.TOPIC) {
                close(slot);
                health.clusterResponded();
                suspects.add(lane);
                block(lane, failure.reason());
            } else {
                fail(slot, connection, lane, failure);
            }
        });
    }

    private LaneRange read(Lane lane, long maxBytes) {
        try {
            return io.read(lane, maxBytes);
        } catch (UpstreamException unreadable) {
            block(lane, unreadable.reason());
            return new LaneRange(null, lane.sentPosition(), 0, 0, 0, lane.retry.retryAt() - io.now());
        }
    }

    private void skip(Lane lane, LaneRange range) {
        InFlightBatch batch = new InFlightBatch(lane, range, io.now(), 0);
        window.sent(batch);
        window.acked(batch);
    }

    private void acked(ConnectionState connection, InFlightBatch batch) {
        connection.responded(io.now());
        connection.batchAcked(batch, io.now());
        window.acked(batch);
        rateLimiter.acked(batch.range.bytes());
        ackTimeout.acked(batch, io.now());
        retry.succeeded();
        batch.lane.retry.succeeded();
        suspects.remove(batch.lane);
        batch.lane.stalls = 0;
        health.topicDelivered(batch.lane.topic);
    }

    /** The brokers' clients are configured to retry forever, so all timeouts are enforced here. */
    private void checkTimeouts(ConnectionSlot slot) {
        ConnectionState connection = slot.connection;
        if (connection == null) {
            return;
        }
        InFlightBatch oldest = connection.oldestInFlight();
        Lane probed = connection.oldestProbe();
        if (oldest != null && isDue(oldest.sentAt + ackTimeout.millisFor(oldest))) {
            stalled(slot, connection, oldest);
        } else if (oldest == null
                && probed != null
                && isDue(connection.oldestProbeSince + settings.requestTimeoutMillis())) {
            if (connection.lastResponseAt < connection.oldestProbeSince) {
                fail(slot, UpstreamException.noResponse(settings));
            } else {
                // The cluster answered other probes but may have gone down since. Only a new connection can tell.
                close(slot);
                suspects.add(probed);
                probed.retry.failed(io.now(), random);
            }
            wakeAt = io.now();
        } else if (connection.isIdle()
                && (paused
                        || (slot.forSuspects && suspects.stream().noneMatch(active::contains))
                        || isDue(connection.lastUsedAt + IDLE_TIMEOUT_MILLIS))) {
            close(slot);
        }
    }

    private void stalled(ConnectionSlot slot, ConnectionState connection, InFlightBatch oldest) {
        List<Lane> suspectLanes = connection.suspects(oldest);
        if (suspectLanes.isEmpty()) {
            fail(slot, UpstreamException.noResponse(settings));
            return;
        }
        close(slot);
        for (Lane lane : suspectLanes) {
            lane.stalls++;
            suspects.add(lane);
        }
        if (slot.forSuspects) {
            block(oldest.lane, "the broker knows the topic but does not acknowledge its messages");
        }
        wakeAt = io.now();
    }

    private void block(Lane lane, String reason) {
        lane.retry.failed(io.now(), random);
        wakeAt = Math.min(wakeAt, lane.retry.retryAt());
        // A probe can fail after the lane's messages have expired. Nothing would ever clear that error.
        if (!lane.isDone()) {
            health.topicFailed(lane.topic, reason);
        }
    }

    /**
     * Handles a failure that names no topic. A link failure is attributed to the lane if the cluster is still answering
     * other lanes.
     */
    private void fail(ConnectionSlot slot, ConnectionState connection, Lane lane, UpstreamException failure) {
        boolean causeUnknown = failure.scope() == UpstreamException.Scope.LINK;
        if (causeUnknown && connection.hasResponded()) {
            suspects.add(lane);
        }
        ConnectionState others = slot.forSuspects ? shared.connection : null;
        if (causeUnknown && others != null && others.lastResponseAt >= connection.lastUsedAt) {
            close(slot);
            block(lane, failure.reason());
        } else {
            fail(slot, failure);
        }
    }

    private void fail(ConnectionSlot slot, UpstreamException failure) {
        close(slot);
        retry.failed(io.now(), random);
        wakeAt = Math.min(wakeAt, retry.retryAt());
        if (!active.isEmpty()) {
            health.clusterFailed(failure);
        }
    }

    private void close(ConnectionSlot slot) {
        ConnectionState connection = slot.connection;
        if (connection != null) {
            slot.connection = null;
            connection.lanesInFlight().forEach(window::rewind);
            io.close(connection);
        }
    }

    private long bytesInFlight() {
        return shared.bytesInFlight() + isolated.bytesInFlight();
    }

    /** Returns whether {@code time} has been reached. If not, schedules a wake-up for that time. */
    private boolean isDue(long time) {
        if (time > steppedAt) {
            wakeAt = Math.min(wakeAt, time);
        }
        return time <= steppedAt;
    }
}
