package dev.sluice.store;

import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;

/** A few arrays, lent out again and again. Clearing and collecting fresh ones costs more than filling them. */
public final class Scratch {
    private static final int KEPT = 4;

    private final Queue<byte[]> spare = new ArrayBlockingQueue<>(KEPT);
    private final int maxBytes;

    public Scratch(int maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** An array of at least this length, with anything in it. A new one is not much longer, since many may be out. */
    public byte[] take(int length) {
        if (!isWorthKeeping(length)) {
            return new byte[length];
        }
        byte[] array = spare.poll();
        return array != null && array.length >= length ? array : new byte[Math.min(maxBytes, length + length / 4)];
    }

    /** Takes back an array that is no longer used. Not doing so is harmless. */
    public void give(byte[] array) {
        if (isWorthKeeping(array.length)) {
            spare.offer(array);
        }
    }

    private boolean isWorthKeeping(int length) {
        return length <= maxBytes && length >= maxBytes / 16;
    }
}
