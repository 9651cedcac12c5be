package dev.sluice.upstream;

import dev.sluice.config.ClusterSettings;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.upstream.budget.MonthlyBudget;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Keeps a cluster's {@link Traffic} and {@link MonthlyBudget} across restarts, as connector state. They are written
 * with commits that happen anyway. They get a commit of their own only at a stop, when much traffic is unsaved, or when
 * the budget has reached a limit or a new month. Thread-safe.
 */
public final class TrafficRecorder {
    /** What a crash may lose, apart from the traffic since the last call of {@link #saveIfDue}. */
    static final long MAX_UNSAVED_BYTES = 1 << 20;

    /** A crash may lose at most one part in this many of a monthly budget. */
    private static final long BUDGET_PARTS = 1_000;

    /** Keeps a tiny budget from causing a sync for each request to the cluster. */
    private static final long MIN_SAVE_INTERVAL_BYTES = 4 << 10;

    private static final String STATE = "traffic";

    private final Store store;
    private final String cluster;
    private final Traffic traffic;
    private final MonthlyBudget budget;

    private final AtomicBoolean saving = new AtomicBoolean();

    /** The sum of both directions that is on disk. */
    private volatile long savedBytes;

    private volatile long savedBudgetChanges;

    /** Adds the saved counts to the given counters. */
    TrafficRecorder(Store store, ClusterSettings settings, Traffic traffic) {
        this.store = store;
        this.cluster = settings.name();
        this.traffic = traffic;
        ByteReader saved = new ByteReader(
                Objects.requireNonNullElse(store.connectorStates().get(cluster, STATE), new byte[0]));
        if (saved.hasMore()) {
            traffic.addSent(saved.varint());
            traffic.addReceived(saved.varint());
        }
        this.savedBytes = traffic.sentAndReceived();
        this.budget = new MonthlyBudget(settings, store.clock(), traffic::sentAndReceived, saved);
    }

    Traffic traffic() {
        return traffic;
    }

    public MonthlyBudget budget() {
        return budget;
    }

    /** Adds the counters to a commit, if they have changed. */
    public void addTo(Commit commit) {
        long budgetChanges = budget.changeCount();
        if (traffic.sentAndReceived() == savedBytes && budgetChanges == savedBudgetChanges) {
            return;
        }
        // The counters are read last, so that they are never below the count at which the month began.
        ByteWriter month = new ByteWriter();
        budget.write(month);
        long sent = traffic.sent();
        long received = traffic.received();
        byte[] state = new ByteWriter()
                .varint(sent)
                .varint(received)
                .raw(month.toArray())
                .toArray();
        store.connectorStates().put(commit, cluster, STATE, state);
        commit.afterSync(() -> {
            savedBytes = sent + received;
            savedBudgetChanges = budgetChanges;
        });
    }

    /** Starts a commit if too much is unsaved. Does not block. */
    public void saveIfDue() {
        boolean isDue = budget.changeCount() != savedBudgetChanges
                || traffic.sentAndReceived() - savedBytes >= maxUnsavedBytes();
        if (isDue && saving.compareAndSet(false, true)) {
            var unused = store.update(this::addTo).whenComplete((saved, error) -> saving.set(false));
        }
    }

    private long maxUnsavedBytes() {
        return budget.isSet()
                ? Math.min(MAX_UNSAVED_BYTES, Math.max(MIN_SAVE_INTERVAL_BYTES, budget.maxBytes() / BUDGET_PARTS))
                : MAX_UNSAVED_BYTES;
    }

    /** Saves the counters and waits for that. A store that has failed is no reason to fail the agent's stop. */
    void save() {
        store.update(this::addTo).handle((saved, error) -> true).join();
    }
}
