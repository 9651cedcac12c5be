package dev.sluice.runtime;

import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;

/** A few arrays, lent out again and again. Clearing and collecting fresh ones costs more than filling them. */
public final class BufferPool {
    private static final int MAX_POOLED = 4;

    private final Queue<byte[]> pool = new ArrayBlockingQueue<>(MAX_POOLED);
    private final int maxBytes;

    public BufferPool(int maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** An array of at least this length, with anything in it. A new one is not much longer, since many may be out. */
    public byte[] acquire(int length) {
        if (!isPoolable(length)) {
            return new byte[length];
        }
        byte[] array = pool.poll();
        return array != null && array.length >= length ? array : new byte[Math.min(maxBytes, length + length / 4)];
    }

    /** Takes back an array that is no longer used. Not doing so is harmless. */
    public void release(byte[] array) {
        if (isPoolable(array.length)) {
            pool.offer(array);
        }
    }

    private boolean isPoolable(int length) {
        return length <= maxBytes && length >= maxBytes / 16;
    }
}
