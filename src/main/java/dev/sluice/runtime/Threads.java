package dev.sluice.runtime;

import java.util.function.Consumer;

/** Helpers for the agent's own threads. */
public final class Threads {
    private Threads() {}

    /**
     * Creates a thread without which the agent is useless: if the task throws, the process exits. The task tells the
     * {@link Supervisor} of its progress and failures. The thread is not started.
     */
    public static Thread vital(String name, Consumer<TaskHealth> task) {
        Thread thread = daemon(name, () -> {
            try (TaskHealth health = Supervisor.global().vital("Thread " + name)) {
                task.accept(health);
            }
        });
        // The reason is built now, because the thread may die of a lack of memory.
        String reason = "thread " + name + " has died";
        thread.setUncaughtExceptionHandler((dead, error) -> Supervisor.global().exit(reason, error));
        return thread;
    }

    /** Creates a thread whose death is reported, but does not end the process. The thread is not started. */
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
