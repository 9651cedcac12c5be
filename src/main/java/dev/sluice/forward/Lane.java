package dev.sluice.forward;

import dev.sluice.config.TopicSettings;
import dev.sluice.store.Lanes;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;

/** One topic on its way to one cluster. It is passive, and belongs to the sender's thread. */
final class Lane {
    /** The highest priority first, and then whichever has waited longest for its turn. */
    static final Comparator<Lane> URGENCY = Comparator.<Lane>comparingInt(lane -> -lane.settings.priority())
            .thenComparingLong(lane -> lane.lastTurn)
            .thenComparing(lane -> lane.topic);

    private static final long MAX_BACKOFF_MILLIS = 10_000;
    /** So many messages compress as well as more would. */
    private static final long ENOUGH_NOT_TO_LINGER = 10_000;

    final String topic;
    final TopicSettings settings;
    final Backoff backoff = new Backoff(MAX_BACKOFF_MILLIS);

    // durable <= acked <= sent <= queued, counted in settled messages.
    private Place durable;
    private Place acked;
    private long sentPosition;
    private long sent;
    private long queued;
    private final Deque<Flight> flights = new ArrayDeque<>();

    int stalls;
    long lastTurn;
    long lingerUntil = Long.MIN_VALUE;
    long nextExpiryAt = Long.MIN_VALUE;

    Lane(String topic, TopicSettings settings, long cursor, long settled) {
        this.topic = topic;
        this.settings = settings;
        durable = acked = new Place(cursor, settled, 0, 0);
        sentPosition = cursor;
        sent = queued = settled;
    }

    void queued(long total, long lingerEnd) {
        if (unsent() == 0 && settings.priority() <= 0) {
            lingerUntil = lingerEnd;
        }
        queued = Math.max(queued, total);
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

    boolean hasFlights() {
        return !flights.isEmpty();
    }

    /** Whether all that it holds is settled on disk. */
    boolean isDone() {
        return durable.settled() == queued;
    }

    /** When it may next send, as far as it depends on the lane itself. */
    long readyAt() {
        return Math.max(backoff.until(), unsent() >= ENOUGH_NOT_TO_LINGER ? Long.MIN_VALUE : lingerUntil);
    }

    void sent(Flight flight) {
        if (flight.stretch.messages() > unsent()) {
            throw new IllegalStateException("topic " + topic + " holds more for this cluster than was counted");
        }
        flights.add(flight);
        sentPosition = flight.stretch.end();
        sent += flight.stretch.messages();
    }

    /** Moves past the flights that are acknowledged with none open before them, and gives their bytes. */
    long ack(Flight flight) {
        flight.acked = true;
        long bytes = 0;
        while (!flights.isEmpty() && flights.getFirst().acked) {
            Stretch done = flights.removeFirst().stretch;
            Parcel parcel = done.parcel();
            acked = new Place(
                    done.end(),
                    acked.settled() + done.messages(),
                    acked.expired() + done.expired(),
                    acked.retimed() + (parcel == null ? 0 : parcel.retimed()));
            bytes += done.bytes();
        }
        return bytes;
    }

    /** Forgets all that was sent past the last ack, and gives its bytes. */
    long rewind() {
        long bytes =
                flights.stream().mapToLong(flight -> flight.stretch.bytes()).sum();
        flights.clear();
        sentPosition = acked.position();
        sent = acked.settled();
        lingerUntil = Long.MIN_VALUE;
        nextExpiryAt = Long.MIN_VALUE;
        return bytes;
    }

    Place acked() {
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
                acked.retimed() - durable.retimed());
    }

    void saved(Place place) {
        durable = place;
    }
}
