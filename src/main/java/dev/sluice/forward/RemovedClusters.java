package dev.sluice.forward;

import dev.sluice.config.LiveSettings;
import dev.sluice.store.Store;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.log.TopicState;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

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

    /** Discards a removed cluster's dead letters and all messages that wait for it, and returns their number. */
    public CompletableFuture<Long> forget(String cluster) {
        List<DeadLetterRange> deadLetters =
                DeadLetterRange.select(store, Optional.of(cluster), Optional.empty(), Optional.empty());
        return DeadLetterRange.remove(store, deadLetters, false)
                .thenCompose(purged -> store.commit(commit -> purged + Lanes.forget(commit, cluster)));
    }
}
