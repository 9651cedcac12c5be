package dev.sluice.runtime;

/** Waiting for a thread that has been told to stop. */
public final class Threads {
    private Threads() {}

    public static void join(Thread thread) {
        try {
            thread.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
