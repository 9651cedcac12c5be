package dev.sluice.forward;

import dev.sluice.config.LiveSettings;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.log.TopicState;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** The clusters that are no longer configured, but for which the store still has lanes. Thread-safe. */
public final class RemovedClusters {
    private final Store store;
    private final LiveSettings settings;

    public RemovedClusters(Store store, LiveSettings settings) {
        this.store = store;
        this.settings = settings;
    }

    public boolean contains(String cluster) {
        return !settings.get().clusters().containsKey(cluster)
                && !TopicState.isPlaceholder(cluster)
                && store.topics().stream().anyMatch(topic -> topic.lanes().containsKey(cluster));
    }

    /**
     * Discards a removed cluster's dead letters and all messages that wait for it, and returns their number.
     *
     * @param isConfigured whether a reload has brought the cluster back by the time of a commit. Forgetting it then
     *     would drop its new messages too.
     */
    public CompletableFuture<Long> forget(String cluster, Predicate<Commit> isConfigured) {
        List<DeadLetterRange> deadLetters =
                DeadLetterRange.select(store, Optional.of(cluster), Optional.empty(), Optional.empty());
        return DeadLetterRange.remove(store, deadLetters, false)
                .thenCompose(purged -> store.commit(
                        commit -> purged + (isConfigured.test(commit) ? 0 : Lanes.forget(commit, cluster))));
    }
}
