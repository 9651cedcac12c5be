package dev.sluice.forward;

import dev.sluice.config.ClusterSettings;
import dev.sluice.config.TopicSettings;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.RateLimiter;
import dev.sluice.upstream.RetryTimer;
import dev.sluice.upstream.UpstreamException;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * Decides what is sent to one cluster, and when. Confined to the thread of its {@link ClusterForwarder}.
 *
 * <p>All lanes share one subscription of the connector. When a topic fails, only its lane rewinds to the last ack, and
 * it then sends one small batch at a time until a batch is acknowledged. Any other failure ends the subscription, and
 * rewinds all lanes.
 */
final class Dispatcher {
    private static final long MAX_BATCH_BYTES = 320 << 10;
    private static final long MAX_BACKOFF_MILLIS = 3_000;

    private final DispatcherIo io;
    private final ClusterSettings settings;
    private final ClusterHealth health;
    private final ForwardingMemory.Share memory;
    private final RandomGenerator random;
    private final SendWindow window;
    private final RateLimiter rateLimiter;
    private final BudgetLimiter budget = new BudgetLimiter();
    private final RetryTimer retry = new RetryTimer(MAX_BACKOFF_MILLIS);

    private final LaneQueue queue = new LaneQueue();

    private final ActiveLanes active = new ActiveLanes();
    private final StepTimer timer = new StepTimer();
    private @Nullable ConnectionState connection;
    private boolean paused;
    private boolean stopping;

    Dispatcher(
            DispatcherIo io,
            ClusterSettings settings,
            ClusterHealth health,
            ForwardingMemory.Share memory,
            RandomGenerator random) {
        this.memory = memory;
        this.io = io;
        this.settings = settings;
        this.health = health;
        this.random = random;
        this.window = new SendWindow(io, maxHandedOverBytes(), settings.windowBytes() / 4, this::retireIfDone);
        this.rateLimiter = new RateLimiter(settings.maxBytesPerSecond());
    }

    /**
     * A transaction takes up to a window. While one is sent, the next is encoded, and the cursors of the previous one
     * are saved.
     */
    private long maxHandedOverBytes() {
        return settings.windowBytes() * (settings.exactlyOnce() ? 3 : 1);
    }

    /** Updates the total number of messages ever queued in the lane. */
    void queued(Lane lane, long total) {
        lane.queued(total, io.now() + settings.lingerMillis());
        active.update(lane);
        requeue(lane);
    }

    /** Applies a topic's new settings to all of its messages that have not been sent. */
    void reconfigure(Lane lane, TopicSettings next) {
        queue.remove(lane);
        lane.settings = next;
        lane.nextExpiryAt = Long.MIN_VALUE;
        if (next.priority() > 0) {
            lane.lingerUntil = Long.MIN_VALUE;
        }
        active.update(lane);
        requeue(lane);
    }

    private void requeue(Lane lane) {
        // This needs no connection, so a blocked lane that has been purged stops its retries and loses its error.
        LaneRange dropped = lane.droppedByStore();
        if (dropped != null) {
            skip(lane, dropped);
            if (lane.unsent() == 0) {
                // The error is about to be cleared, so nothing would explain why a later message waits.
                lane.retry.skipDelay();
            }
        }
        queue.update(lane, connection, timer.startedAt());
    }

    private void retireIfDone(Lane lane) {
        if (active.removeIfDone(lane)) {
            health.topicDrained(lane.topic, active.isEmpty());
        }
    }

    /** Ends every linger and every wait after a failure. */
    void sendNow() {
        active.all().forEach(lane -> lane.lingerUntil = Long.MIN_VALUE);
        retryNow();
    }

    void pause(boolean pause) {
        paused = pause;
        if (!pause) {
            retryNow();
        }
    }

    private void retryNow() {
        retry.skipDelay();
        for (Lane lane : active.all()) {
            lane.retry.skipDelay();
            requeue(lane);
        }
    }

    /** Stops sending, but continues to process acks and save cursors. */
    void stop() {
        stopping = true;
    }

    /** Returns whether new messages cannot be sent now, because of a pause or the wait after a failed connection. */
    boolean isOffline() {
        return paused || (connection == null && retry.retryAt() > timer.startedAt());
    }

    boolean isQuiescent() {
        return window.isSaved() && bytesInFlight() == 0;
    }

    /** Ends the subscription. All unacknowledged messages will be sent again. */
    void disconnect() {
        ConnectionState closing = connection;
        if (closing != null) {
            connection = null;
            closing.lanesInFlight().forEach(window::rewind);
            memory.releaseAll();
            active.all().forEach(this::requeue);
            io.close(closing);
        }
    }

    /** Does all work that is due, and returns when to call again if no event arrives earlier. */
    long step() {
        timer.startStep(io.now());
        rateLimiter.update(io.now(), io.wireBytes(), bytesInFlight());
        updateBudget();
        if (!stopping) {
            active.skipping().forEach(this::skipUnwanted);
        }
        if (!stopping && !paused && !active.isEmpty() && timer.isDue(retry.retryAt())) {
            fill();
        }
        closeIfIdleOrStuck();
        timer.wakeBy(window.saveIfDue(stopping));
        health.activity(activity());
        return timer.wakeAt();
    }

    private void updateBudget() {
        budget.update(io.budgetBytesLeft());
        if (budget.isSpent() && !active.isEmpty()) {
            timer.wakeBy(timer.startedAt() + BudgetLimiter.POLL_MILLIS);
            if (health.hasClusterFailure()
                    && connection == null
                    && active.all().stream().noneMatch(budget::allows)) {
                health.retriesSuspended();
            }
        }
    }

    private ClusterState activity() {
        if (paused) {
            return ClusterState.PAUSED;
        }
        if (connection == null) {
            return ClusterState.IDLE;
        }
        return connection.hasResponded() ? ClusterState.CONNECTED : ClusterState.CONNECTING;
    }

    /** Skips expired and superseded messages, so that their disk space is freed even while nothing can be sent. */
    private void skipUnwanted(Lane lane) {
        if (lane.unsent() > 0 && !lane.hasInFlight() && timer.isDue(lane.nextExpiryAt)) {
            LaneRange range = read(lane, 0);
            lane.nextExpiryAt = io.now() + range.expiresInMillis();
            timer.wakeBy(lane.nextExpiryAt);
            skip(lane, range);
            requeue(lane);
        }
    }

    private void fill() {
        while (connection == null || connection.demand > 0) {
            ConnectionState open = connection;
            Lane lane = nextLane(open);
            if (lane == null) {
                timer.wakeBy(queue.nextDueAt());
                return;
            }
            if (open == null) {
                ConnectionState opened = new ConnectionState(maxHandedOverBytes(), memory, io.now());
                io.open(opened);
                connection = opened;
            } else if (open.isReady(lane)) {
                send(open, lane);
            } else {
                probe(open, lane);
            }
            requeue(lane);
        }
    }

    private @Nullable Lane nextLane(@Nullable ConnectionState open) {
        boolean hasRoom = open != null
                && open.hasRoom()
                && window.hasRoom()
                && budget.hasRoom(bytesInFlight())
                && timer.isDue(timer.startedAt() + rateLimiter.waitMillis(bytesInFlight()));
        Lane next = queue.next(open, hasRoom, timer.startedAt());
        // The queue is sorted by priority, so if the budget stops this lane, it stops all behind it too.
        return next != null && budget.allows(next) ? next : null;
    }

    private void probe(ConnectionState open, Lane lane) {
        open.probeSent(lane, io.now());
        io.send(open, OutboundBatch.probe(lane.topic), failure -> {
            if (connection != open) {
                return;
            }
            if (failure == null) {
                open.probeAcked(lane, io.now());
                requeue(lane);
            } else {
                failed(open, lane, failure);
            }
        });
    }

    private void send(ConnectionState open, Lane lane) {
        queue.takeTurn(lane);
        if (!memory.fits(lane.awaitedMemoryBytes, timer.startedAt())) {
            // The memory may be another cluster's, whose acks do not wake this thread.
            lane.nextReadAt = timer.startedAt() + ForwardingMemory.POLL_MILLIS;
            return;
        }
        long maxBytes = lane.retry.isFailing()
                ? ConnectionState.INITIAL_LIMIT_BYTES / 2
                : Math.min(MAX_BATCH_BYTES, settings.windowBytes() / 2);
        maxBytes = Math.min(maxBytes, budget.maxBatchBytes(bytesInFlight()));
        LaneRange range = read(lane, Math.min(maxBytes, Math.min(open.maxBatchBytes(), rateLimiter.maxBatchBytes())));
        OutboundBatch outbound = range.outbound();
        if (outbound == null) {
            // Finding and passing superseded messages can take long, and must not hold up acks and other lanes.
            lane.nextReadAt = lane.forwardsLatest() ? timer.startedAt() + 1 : lane.nextReadAt;
            skip(lane, range);
            return;
        }
        if (!memory.tryAdd(range.memoryBytes(), timer.startedAt())) {
            lane.awaitedMemoryBytes = range.memoryBytes();
            return;
        }
        lane.awaitedMemoryBytes = 0;
        InFlightBatch batch = open.batchSent(lane, range, io.now());
        window.sent(batch);
        io.send(open, outbound, failure -> {
            if (connection != open || !open.isUnacked(batch)) {
                return;
            }
            if (failure == null) {
                acked(open, batch);
            } else {
                failed(open, lane, failure);
            }
        });
    }

    private LaneRange read(Lane lane, long maxBytes) {
        try {
            return io.read(lane, maxBytes);
        } catch (UpstreamException unreadable) {
            block(lane, unreadable);
            return LaneRange.skipping(lane.sentPosition(), 0, lane.retry.retryAt() - io.now());
        }
    }

    private void skip(Lane lane, LaneRange range) {
        lane.awaitedMemoryBytes = 0;
        InFlightBatch batch = new InFlightBatch(lane, range, io.now());
        window.sent(batch);
        window.acked(batch);
    }

    private void acked(ConnectionState open, InFlightBatch batch) {
        open.batchAcked(batch, io.now());
        window.acked(batch);
        rateLimiter.acked(batch.range.bytes());
        retry.succeeded();
        batch.lane.retry.succeeded();
        requeue(batch.lane);
        health.topicDelivered(batch.lane.topic);
    }

    private void failed(ConnectionState open, Lane lane, UpstreamException failure) {
        if (failure.scope().isTopic()) {
            open.laneFailed(lane, io.now());
            window.rewind(lane);
            health.clusterResponded();
            block(lane, failure);
            requeue(lane);
        } else {
            clusterFailed(failure);
        }
    }

    private void block(Lane lane, UpstreamException failure) {
        lane.retry.failed(failure.scope(), io.now(), random);
        timer.wakeBy(lane.retry.retryAt());
        // A probe can fail after the lane's messages have expired. Nothing would ever clear that error.
        if (!lane.isDone()) {
            health.topicFailed(lane.topic, failure.reason());
        }
    }

    private void clusterFailed(UpstreamException failure) {
        disconnect();
        retry.failed(failure.scope(), io.now(), random);
        timer.wakeBy(retry.retryAt());
        if (!active.isEmpty()) {
            health.clusterFailed(failure);
        }
    }

    private void closeIfIdleOrStuck() {
        ConnectionState open = connection;
        if (open == null) {
            return;
        }
        if (open.isIdle()) {
            // Even an idle producer exchanges keep-alives and metadata.
            boolean isOverBudget = budget.isSpent() && open.hasReadyLane(lane -> !budget.allows(lane));
            if (paused || isOverBudget || timer.isDue(open.idleTimeoutAt())) {
                disconnect();
            }
        } else if (timer.isDue(open.stuckAt())) {
            clusterFailed(UpstreamException.noResponse(settings.servers(), timer.startedAt() - open.lastActiveAt()));
        }
    }

    private long bytesInFlight() {
        return connection == null ? 0 : connection.bytesInFlight();
    }
}
