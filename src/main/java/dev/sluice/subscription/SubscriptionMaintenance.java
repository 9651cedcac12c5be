package dev.sluice.subscription;

import dev.sluice.runtime.TaskHealth;
import dev.sluice.runtime.Threads;
import dev.sluice.store.disk.StoreException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** The thread that expires messages and subscriptions, and counts what a repair has cost them. */
final class SubscriptionMaintenance implements AutoCloseable {
    private static final long ROUND_MILLIS = 1_000;

    private final Subscriptions service;
    private final RepairRecovery repairs;
    private final Declarations declarations;
    private final MessageExpiry messageExpiry;
    private final Thread thread = Threads.vital("sluice-subscriptions", this::run);
    private final AtomicBoolean hasArchivedTopics = new AtomicBoolean();
    private final CountDownLatch closed = new CountDownLatch(1);

    SubscriptionMaintenance(Subscriptions service, RepairRecovery repairs, Declarations declarations) {
        this.service = service;
        this.repairs = repairs;
        this.declarations = declarations;
        this.messageExpiry = new MessageExpiry(service);
        service.store().onArchived(topics -> hasArchivedTopics.set(true));
    }

    /** The agent must start on a full disk too, so a failure of the store is left to the next round or start. */
    void runAtStart() {
        ignoreStoreFailure(declarations::apply);
        ignoreStoreFailure(() -> DeletedTopics.removeCursors(service));
    }

    void start() {
        thread.start();
    }

    private void run(TaskHealth health) {
        try {
            health.waiting();
            while (!closed.await(ROUND_MILLIS, TimeUnit.MILLISECONDS)) {
                // Nearly all of a round's time goes to reads and syncs.
                health.waitingForDisk();
                try {
                    ignoreStoreFailure(this::runRound);
                    health.succeeded();
                } catch (RuntimeException | OutOfMemoryError e) {
                    health.failed(e);
                }
                health.waiting();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Runs one round on the calling thread. Tests call this in place of {@link #start}. */
    void runRound() {
        declarations.apply();
        if (!service.all().isEmpty()) {
            repairs.countLosses();
            repairs.recordOldHoles();
            messageExpiry.run();
            SubscriptionExpiry.run(service);
            if (hasArchivedTopics.getAndSet(false)) {
                DeletedTopics.removeCursorsOfArchived(service);
            }
        }
    }

    /** The store reports its own failures. */
    private static void ignoreStoreFailure(Runnable work) {
        try {
            work.run();
        } catch (RuntimeException e) {
            if (!StoreException.isCauseOf(e)) {
                throw e;
            }
        }
    }

    @Override
    public void close() {
        closed.countDown();
        Threads.join(thread);
    }
}
