package dev.sluice.server.mqtt.publish;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.IntSupplier;

/** When each of a connection's unhandled messages has arrived, in the numbers of {@link Appender#nextArrival}. */
final class Arrivals {
    /** @param end how many messages the connection had received after this read */
    private record Read(long arrival, long end) {}

    private final Appender appender;
    private final Deque<Read> earlierReads = new ArrayDeque<>(0);
    private long lastRead;
    private long handled;

    Arrivals(Appender appender) {
        this.appender = appender;
        this.lastRead = appender.nextArrival();
    }

    /** Reads need to be told apart only if a delete has passed between them. */
    void beforeRead(IntSupplier unhandledMessages) {
        if (appender.hasDeletePassedSince(lastRead)) {
            long end = handled + unhandledMessages.getAsInt();
            if (end > (earlierReads.isEmpty() ? handled : earlierReads.getLast().end)) {
                earlierReads.add(new Read(lastRead, end));
            }
        }
        lastRead = appender.nextArrival();
    }

    long first() {
        return earlierReads.isEmpty() ? lastRead : earlierReads.getFirst().arrival;
    }

    void removeFirst() {
        handled++;
        if (!earlierReads.isEmpty() && earlierReads.getFirst().end == handled) {
            earlierReads.removeFirst();
        }
    }
}
