package dev.sluice.upstream.kafka.produce;

import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;

/** The time of a simulation, and the events that lie ahead. */
final class SimulatedClock {
    private record Event(long at, long order, Runnable action) {}

    private final Queue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::order));
    private long order;
    long now;

    void after(long millis, Runnable action) {
        events.add(new Event(now + millis, order++, action));
    }

    /** Moves to the next event and runs it, or moves to the limit if no event comes before. */
    void advance(long limit) {
        if (events.isEmpty() || events.peek().at > limit) {
            now = Math.max(now, limit);
        } else {
            now = events.peek().at;
            events.remove().action.run();
        }
    }
}
