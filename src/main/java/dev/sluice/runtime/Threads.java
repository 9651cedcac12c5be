package dev.sluice.runtime;

/** Helpers for the agent's own threads. */
public final class Threads {
    private Threads() {}

    /** Creates a thread that does not keep the process alive. The thread is not started. */
    public static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        return thread;
    }

    /** Waits for a thread that has been told to stop. */
    public static void join(Thread thread) {
        try {
            thread.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
