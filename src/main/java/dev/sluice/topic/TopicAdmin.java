package dev.sluice.topic;

import dev.sluice.config.LiveSettings;
import dev.sluice.runtime.Threads;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Purges, replays and deletes topics, one change at a time, and finds times in their logs. Thread-safe. */
public final class TopicAdmin {
    private static final long IDLE_THREAD_SECONDS = 10;

    private final Store store;
    private final LiveSettings settings;
    private final Executor edits = threadOnDemand("sluice-topics");

    /** A reader that starts from a time does not wait behind a purge. */
    private final Executor searches = threadOnDemand("sluice-search");

    public TopicAdmin(Store store, LiveSettings settings) {
        this.store = store;
        this.settings = settings;
    }

    /** Each task's failure is the answer to a request, so these threads have nothing to report to the supervisor. */
    private static Executor threadOnDemand(String name) {
        return new ThreadPoolExecutor(
                0,
                1,
                IDLE_THREAD_SECONDS,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                task -> Threads.daemon(name, task));
    }

    /** Returns the position of the first stored message that is not older than the moment, or the end of the log. */
    public CompletableFuture<Long> positionAt(String name, Moment moment) {
        return CompletableFuture.supplyAsync(
                () -> {
                    TopicState topic = store.topic(name);
                    return topic == null ? 0 : TimeSearch.positionAt(store, topic, moment);
                },
                searches);
    }

    /**
     * Removes messages of an existing topic.
     *
     * @param cluster the only cluster that is not to get them, or null to remove them for all clusters and readers
     */
    public CompletableFuture<Outcome> purge(
            String name, @Nullable String cluster, Selection selection, boolean dryRun) {
        return edit(() -> new Purge(store, name, cluster, dryRun).run(selection));
    }

    /** Queues stored messages of an existing topic for a configured cluster again. */
    public CompletableFuture<Outcome> replay(String name, String cluster, Selection selection, boolean dryRun) {
        return edit(() -> {
            PositionRange chosen = selection.resolve(store, Objects.requireNonNull(store.topic(name)));
            PositionRange range = selection.hasEnd() ? chosen : new PositionRange(chosen.from(), Long.MAX_VALUE);
            boolean includesUntagged = settings.get().clustersOf(name).contains(cluster);
            return Edit.run(
                    store, name, dryRun, topic -> ReplayPlanner.plan(store, topic, range, cluster, includesUntagged));
        });
    }

    /** Removes an existing topic with all its messages and its producers' sequence ids. */
    public CompletableFuture<Outcome> delete(String name, boolean dryRun) {
        return edit(() -> {
            if (dryRun) {
                return new Purge(store, name, null, true).run(Selection.ALL);
            }
            store.producerSequences().resetAll(store, name);
            store.importLedger().forget(name);
            Outcome outcome = new Purge(store, name, null, false).run(Selection.ALL);
            store.update(commit ->
                            TopicEdits.delete(commit, name, outcome.range().to()))
                    .join();
            return outcome;
        });
    }

    private CompletableFuture<Outcome> edit(Supplier<Outcome> work) {
        return CompletableFuture.supplyAsync(work, edits);
    }
}
