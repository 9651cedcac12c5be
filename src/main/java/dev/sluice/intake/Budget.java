package dev.sluice.intake;

import java.util.ArrayDeque;
import java.util.Queue;

/** Bytes of memory, lent first come, first served. Any thread may call it. */
public final class Budget {
    private record Claim(int bytes, Runnable granted) {}

    private final Queue<Claim> waiting = new ArrayDeque<>();
    private long freeBytes;

    public Budget(long bytes) {
        freeBytes = bytes;
    }

    /** Runs {@code granted}, which must not block, once the bytes are free. */
    public synchronized void claim(int bytes, Runnable granted) {
        waiting.add(new Claim(bytes, granted));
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
