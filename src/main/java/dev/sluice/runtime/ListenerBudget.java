package dev.sluice.runtime;

import java.util.ArrayDeque;
import java.util.Queue;

/** A number of bytes that callers reserve and release. Reservations are granted in order of arrival. Thread-safe. */
public final class ListenerBudget {
    private record Reservation(int bytes, Runnable granted) {}

    private final Queue<Reservation> waiting = new ArrayDeque<>();
    private long freeBytes;

    public ListenerBudget(long bytes) {
        freeBytes = bytes;
    }

    /** Runs {@code granted}, which must not block, once the bytes are free. */
    public synchronized void reserve(int bytes, Runnable granted) {
        waiting.add(new Reservation(bytes, granted));
        release(0);
    }

    public synchronized void release(int bytes) {
        freeBytes += bytes;
        while (!waiting.isEmpty() && waiting.element().bytes <= freeBytes) {
            freeBytes -= waiting.element().bytes;
            waiting.remove().granted.run();
        }
    }
}
