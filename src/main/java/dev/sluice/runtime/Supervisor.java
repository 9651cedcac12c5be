package dev.sluice.runtime;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Watches the agent's threads and event loops, and ends the process if a vital one dies, hangs or keeps failing. The
 * service manager then starts a new agent, which loses nothing, because the store survives a crash. Thread-safe.
 *
 * <p>Time in which the disk is busy does not count as a hang: any thread may wait for the disk, and a restart would not
 * make it faster.
 */
public final class Supervisor {
    private static final Logger LOG = Logger.getLogger(Supervisor.class);
    private static final Supervisor GLOBAL = new Supervisor(() -> {});

    static final int CHECK_SECONDS = 5;

    private static final long LAST_LOG_MILLIS = 2_000;

    private final Set<TaskHealth> tasks = ConcurrentHashMap.newKeySet();
    private final Map<TaskHealth, Executor> executors = new ConcurrentHashMap<>();
    private final Map<String, TaskHealth> reported = new ConcurrentHashMap<>();
    private volatile Runnable halt;

    /** Tests have supervisors of their own. The agent uses {@link #global}. */
    public Supervisor(Runnable halt) {
        this.halt = halt;
    }

    /** Returns the supervisor of this process. Until it is started, it only records and logs failures. */
    public static Supervisor global() {
        return GLOBAL;
    }

    /** Starts the checks, and takes over the uncaught exceptions of all threads. {@code onFatal} ends the process. */
    public void start(BooleanSupplier diskIsBusy, Runnable onFatal) {
        haltWith(onFatal);
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> report("A background thread", error));
        Threads.vital("sluice-watchdog", unused -> checkForEver(diskIsBusy)).start();
    }

    void haltWith(Runnable action) {
        halt = action;
    }

    /** Registers a task without which the agent is useless. The name starts the sentences about the task. */
    public TaskHealth vital(String name) {
        return register(name, true);
    }

    /** Registers a task whose failure is shown, but is no reason to interrupt the rest of the agent. */
    public TaskHealth nonVital(String name) {
        return register(name, false);
    }

    private TaskHealth register(String name, boolean vital) {
        TaskHealth task = new TaskHealth(name, vital, closed -> {
            executors.remove(closed);
            tasks.remove(closed);
        });
        tasks.add(task);
        return task;
    }

    /** Watches a vital executor or event loop, by giving it an empty task at each check. Close the result first. */
    public Registration watch(String name, Executor executor) {
        TaskHealth task = vital(name);
        executors.put(task, executor);
        return task::close;
    }

    /** Reports a failure that nothing retries, such as that of a callback. Each name is remembered, so use few. */
    public void report(String name, Throwable error) {
        reported.computeIfAbsent(name, this::nonVital).failed(error);
    }

    /** Returns a sentence for each task that is failing or makes no progress. */
    public List<String> problems() {
        return tasks.stream()
                .flatMap(task -> task.problem().stream())
                .distinct()
                .sorted()
                .toList();
    }

    /** Ends the process with a failure, without stopping its parts, which may hang. */
    public void exit(String reason, @Nullable Throwable cause) {
        try {
            // On a thread of its own, because the log may be a pipe that nobody reads.
            Thread logger = Threads.daemon("sluice-exit", () -> LOG.fatalf(cause, "The agent exits: %s", reason));
            logger.start();
            logger.join(LAST_LOG_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            halt.run();
        }
    }

    private void checkForEver(BooleanSupplier diskIsBusy) {
        for (int failures = 0; ; ) {
            try {
                TimeUnit.SECONDS.sleep(CHECK_SECONDS);
                check(diskIsBusy.getAsBoolean());
                failures = 0;
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            } catch (OutOfMemoryError e) {
                if (++failures * CHECK_SECONDS >= TaskHealth.FATAL_SECONDS) {
                    throw e;
                }
            }
        }
    }

    void check(boolean diskIsBusy) {
        for (TaskHealth task : tasks) {
            task.advance(CHECK_SECONDS, diskIsBusy).ifPresent(reason -> exit(reason, null));
        }
        executors.forEach(this::probe);
        reported.values().stream()
                .filter(task -> task.secondsSinceFailure() >= TaskHealth.REPORT_SECONDS)
                .forEach(TaskHealth::succeeded);
    }

    private void probe(TaskHealth task, Executor executor) {
        if (task.isWorking()) {
            return;
        }
        task.working();
        try {
            executor.execute(task::waiting);
        } catch (RejectedExecutionException e) {
            if (executors.containsKey(task)) {
                exit(task.name() + " has ended", e);
            }
        } catch (OutOfMemoryError e) {
            task.waiting();
            throw e;
        }
    }
}
