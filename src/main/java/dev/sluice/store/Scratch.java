package dev.sluice.store;

import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;

/** A few arrays of one size, lent out again and again. Clearing and collecting fresh ones costs more than filling them. */
public final class Scratch {
    private static final int KEPT = 4;

    private final Queue<byte[]> spare = new ArrayBlockingQueue<>(KEPT);
    private final int bytes;

    public Scratch(int bytes) {
        this.bytes = bytes;
    }

    /** An array of at least this length, with anything in it. */
    public byte[] take(int length) {
        if (length > bytes || length < bytes / 16) {
            return new byte[length];
        }
        byte[] array = spare.poll();
        return array != null ? array : new byte[bytes];
    }

    /** Takes back an array that is no longer used. Not doing so is harmless. */
    public void give(byte[] array) {
        if (array.length == bytes) {
            spare.offer(array);
        }
    }
}
