package dev.sluice.runtime;

import dev.sluice.message.internal.text.Text;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * What one long-running task tells the {@link Supervisor}: whether it is in the middle of a step, and whether its last
 * step failed. Thread-safe. Reporting progress takes no lock.
 */
public final class TaskHealth implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(TaskHealth.class);

    /** A step or a series of failures that lasts this long ends the process, if the task is vital. */
    static final int FATAL_SECONDS = 120;

    /** A step that lasts this long shows in the status. */
    static final int SLOW_SECONDS = 30;

    /** A failure that recurs within this time is not logged again. */
    static final int QUIET_SECONDS = 600;

    /** A step that lasts this long shows even if the disk was busy, as it may be the step itself that keeps it busy. */
    static final int SLOW_WITH_DISK_SECONDS = 300;

    /** A failure that nothing retries, or that does not recur, stays in the status this long. */
    static final int REPORT_SECONDS = 60;

    private static final int WAITING = -1;

    private final String name;
    private final boolean vital;
    private final Consumer<TaskHealth> onClose;

    /** How long the current step has lasted, or {@link #WAITING} between steps. */
    private final AtomicInteger stepSeconds = new AtomicInteger(WAITING);

    private volatile boolean onDisk;
    private volatile @Nullable String failure;

    // Guarded by this. Times are counted in the supervisor's checks, so a suspended process is not taken for a hang.
    private int failingSeconds;
    private int stalledSeconds;
    private int secondsSinceFailure;
    private @Nullable Class<?> loggedCause;

    TaskHealth(String name, boolean vital, Consumer<TaskHealth> onClose) {
        this.name = name;
        this.vital = vital;
        this.onClose = onClose;
    }

    /** A step begins, which is expected to end soon. A task that works in a loop calls this in each round. */
    public void working() {
        onDisk = false;
        stepSeconds.set(0);
    }

    /** The task waits for the disk. If that takes long it is shown, but it never ends the process. */
    public void waitingForDisk() {
        onDisk = true;
        stepSeconds.set(0);
    }

    /** The task waits for work or for something outside the agent, which may take any time. */
    public void waiting() {
        stepSeconds.set(WAITING);
    }

    /**
     * A step has failed unexpectedly, and will be tried again. This is not for an outage of a cluster or a failure of
     * the disk, which have their own places in the status.
     */
    public synchronized void failed(Throwable error) {
        Throwable cause = Throwables.causes(error).findFirst().orElse(error);
        failingSeconds = failure == null ? 0 : failingSeconds;
        failure = Text.printable(cause.toString());
        if (cause.getClass() != loggedCause || secondsSinceFailure >= QUIET_SECONDS) {
            loggedCause = cause.getClass();
            LOG.errorf(cause, "%s failed: %s", name, failure);
        }
        secondsSinceFailure = 0;
    }

    /** A step has succeeded, which ends an earlier failure. */
    public void succeeded() {
        if (failure != null) {
            failure = null;
        }
    }

    String name() {
        return name;
    }

    boolean isWorking() {
        return stepSeconds.get() != WAITING;
    }

    synchronized int secondsSinceFailure() {
        return secondsSinceFailure;
    }

    /** Lets time pass, and returns why the process must exit, if it must. */
    synchronized Optional<String> advance(int seconds, boolean diskIsBusy) {
        int before = stepSeconds.getAndUpdate(step -> step == WAITING ? WAITING : step + seconds);
        stalledSeconds = before <= 0 ? 0 : stalledSeconds + (diskIsBusy || onDisk ? 0 : seconds);
        failingSeconds += failure == null ? 0 : seconds;
        secondsSinceFailure = Math.min(QUIET_SECONDS, secondsSinceFailure + seconds);
        if (vital && secondsSinceFailure >= REPORT_SECONDS) {
            // Only a failure that keeps recurring is fatal, and a task may have no further step in which to succeed.
            failure = null;
        }
        boolean isFatal = stalledSeconds >= FATAL_SECONDS
                || (failure != null && failingSeconds - secondsSinceFailure >= FATAL_SECONDS);
        return vital && isFatal ? problem() : Optional.empty();
    }

    /** Returns a sentence about the task's failure or lack of progress, if there is one. */
    synchronized Optional<String> problem() {
        int step = stepSeconds.get();
        if (step >= SLOW_SECONDS && onDisk) {
            return Optional.of(name + " has waited " + step + " s for the disk");
        }
        if (step >= SLOW_SECONDS && stalledSeconds >= SLOW_SECONDS) {
            return Optional.of(name + " has made no progress for " + step + " s");
        }
        if (failure != null) {
            return Optional.of(name + " failed: " + failure);
        }
        return step >= SLOW_WITH_DISK_SECONDS
                ? Optional.of(name + " has made no progress for " + step + " s, while the disk was busy")
                : Optional.empty();
    }

    /** Ends the supervision of a task that has ended. */
    @Override
    public void close() {
        onClose.accept(this);
    }
}
