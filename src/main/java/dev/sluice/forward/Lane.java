package dev.sluice.forward;

import dev.sluice.config.TopicSettings;
import dev.sluice.store.log.Lanes;
import dev.sluice.upstream.OutboundBatch;
import dev.sluice.upstream.RetryTimer;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** One topic on its way to one cluster. Holds state only, and is confined to the forwarder's thread. */
final class Lane {
    /** Highest priority first, then the lane that has waited longest for its turn. */
    static final Comparator<Lane> SEND_ORDER = Comparator.<Lane>comparingInt(lane -> -lane.settings.priority())
            .thenComparingLong(lane -> lane.lastTurn)
            .thenComparing(lane -> lane.topic);

    private static final long MAX_BACKOFF_MILLIS = 15_000;
    /** Lingering for more messages than this would not improve compression. */
    private static final long MAX_LINGERING_MESSAGES = 10_000;

    final String topic;
    /** Part of the sort key, so it may change only while the lane is not in the {@link LaneQueue}. */
    TopicSettings settings;

    final RetryTimer retry = new RetryTimer(MAX_BACKOFF_MILLIS);

    // Invariant, in message counts: durable <= acked <= sent <= queued.
    private LaneCursor durable;
    private LaneCursor acked;
    private long sentPosition;
    private long sent;
    private long queued;
    private long storedPosition;
    private long storedSettled;
    private final Deque<InFlightBatch> inFlight = new ArrayDeque<>(0);

    // The sort keys of LaneQueue, which only that class may change.
    long lastTurn;
    long delayedUntil;

    /** The memory that the lane's next batch needs, if the batch has been read and has had to wait. */
    long awaitedMemoryBytes;

    /** When the lane may read again, after it has waited for memory or has let the thread do other work. */
    long nextReadAt = Long.MIN_VALUE;

    /** How far the lane has got while it had {@code forward=latest}. */
    private long latestUntil;

    long lingerUntil = Long.MIN_VALUE;
    long nextExpiryAt = Long.MIN_VALUE;

    Lane(String topic, TopicSettings settings, long cursor, long settled) {
        this.topic = topic;
        this.settings = settings;
        durable = acked = new LaneCursor(cursor, settled, 0, 0, 0);
        sentPosition = cursor;
        sent = queued = settled;
    }

    void queued(long total, long lingerEnd) {
        if (unsent() == 0 && settings.priority() <= 0) {
            lingerUntil = lingerEnd;
        }
        queued = Math.max(queued, total);
    }

    /** Records the store's cursor, which a purge or drop-oldest can move ahead of this lane. */
    void storedAt(long position, long settled) {
        storedPosition = position;
        storedSettled = settled;
    }

    /** Returns the unsent messages that the store has dropped, or null if there are none. */
    @Nullable
    LaneRange droppedByStore() {
        return storedSettled > sent ? LaneRange.skipping(storedPosition, storedSettled - sent, 0) : null;
    }
    /**
     * A resend skips superseded messages even if the setting has been removed since. A connector does not repeat what
     * it has stored, so a message that was skipped at first could otherwise arrive after its successor.
     */
    boolean forwardsLatest() {
        return settings.forwardsLatest() || sentPosition < latestUntil;
    }

    /** Returns whether messages may leave the lane without being sent, also while there is no connection. */
    boolean skipsMessages() {
        return settings.ttlMillis() > 0 || settings.forwardsLatest();
    }

    long unsent() {
        return queued - sent;
    }

    long sentPosition() {
        return sentPosition;
    }

    long sent() {
        return sent;
    }

    Collection<InFlightBatch> inFlight() {
        return inFlight;
    }

    boolean hasInFlight() {
        return !inFlight.isEmpty();
    }

    /** Returns whether every queued message is settled and the cursor is synced. */
    boolean isDone() {
        return durable.settled() == queued;
    }

    /** Returns the earliest time at which the lane's own back-off, linger and wait for memory allow a send. */
    long readyAt() {
        boolean hasEnough = unsent() >= MAX_LINGERING_MESSAGES && !settings.forwardsLatest();
        return Math.max(Math.max(retry.retryAt(), nextReadAt), hasEnough ? Long.MIN_VALUE : lingerUntil);
    }

    void sent(InFlightBatch batch) {
        if (batch.range.messages() > unsent()) {
            throw new IllegalStateException("topic " + topic + " holds more for this cluster than was counted");
        }
        inFlight.add(batch);
        sentPosition = batch.range.end();
        latestUntil = settings.forwardsLatest() ? Math.max(latestUntil, sentPosition) : latestUntil;
        sent += batch.range.messages();
    }

    /** Records an ack, advances over all leading acknowledged batches, and returns their size in bytes. */
    long ack(InFlightBatch batch) {
        batch.acked = true;
        long bytes = 0;
        while (!inFlight.isEmpty() && inFlight.getFirst().acked) {
            LaneRange done = inFlight.removeFirst().range;
            OutboundBatch outbound = done.outbound();
            acked = new LaneCursor(
                    done.end(),
                    acked.settled() + done.messages(),
                    acked.expired() + done.expired(),
                    acked.superseded() + done.superseded(),
                    acked.retimed() + (outbound == null ? 0 : outbound.retimed()));
            bytes += done.bytes();
        }
        return bytes;
    }

    /** Discards the batches in flight so that they are sent again, and returns their size in bytes. */
    long rewind() {
        long bytes = inFlight.stream().mapToLong(batch -> batch.range.bytes()).sum();
        inFlight.clear();
        sentPosition = acked.position();
        sent = acked.settled();
        lingerUntil = Long.MIN_VALUE;
        nextExpiryAt = Long.MIN_VALUE;
        return bytes;
    }

    LaneCursor acked() {
        return acked;
    }

    boolean hasUnsaved() {
        return !acked.equals(durable);
    }

    Lanes.Progress progress() {
        return new Lanes.Progress(
                topic,
                acked.position(),
                acked.settled(),
                acked.expired() - durable.expired(),
                acked.superseded() - durable.superseded(),
                acked.retimed() - durable.retimed());
    }

    void saved(LaneCursor cursor) {
        durable = cursor;
    }
}
