package dev.sluice.table;

import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Commit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/** Decides when the local tables follow their logs, and when they save their rows. */
final class LocalTables {
    private static final long MAX_UNSAVED_BYTES = 6 << 20;
    private static final long BUILD_STEP_BYTES = 1 << 20;

    /** Until rows are saved, their messages cannot be trimmed. */
    private static final long SAVE_AFTER_MILLIS = 2_000;

    private final Store store;
    private final TableExecutor executor;
    private final long maxUnsavedBytes;
    private final Map<String, List<LocalTableUpdater>> byTopic = new ConcurrentHashMap<>();
    private final AtomicLong unsavedBytes = new AtomicLong();
    private final AtomicBoolean saveIsPlanned = new AtomicBoolean();

    LocalTables(Store store, TableExecutor executor) {
        this.store = store;
        this.executor = executor;
        // Saving draws on the quota's reserve.
        this.maxUnsavedBytes = Math.min(MAX_UNSAVED_BYTES, store.quota().maxBytes() / 16);
        store.holdLog(topic ->
                of(topic).stream().mapToLong(LocalTableUpdater::heldFrom).min().orElse(Long.MAX_VALUE));
        store.onAppend(this::appended);
        store.onTopicChange(topic -> planSave(topic.name()));
    }

    /** A table that was in use, or has little to read, is up to date on return. Any other goes on in the background. */
    void add(Table table) {
        LocalTableUpdater follower = new LocalTableUpdater(store, table, unsavedBytes);
        table.feedFrom(follower);
        byTopic.computeIfAbsent(follower.topic(), unused -> new CopyOnWriteArrayList<>())
                .add(follower);
        try {
            if (follower.follow(table.metadata.built ? Long.MAX_VALUE : BUILD_STEP_BYTES)) {
                planSave(follower.topic());
                return;
            }
        } catch (StoreException damage) {
            // The store repairs itself, and the build goes on from there.
        }
        executor.run(() -> build(follower));
    }

    void remove(LocalTableUpdater follower) {
        byTopic.computeIfPresent(
                follower.topic(),
                (topic, followers) -> followers.remove(follower) && followers.isEmpty() ? null : followers);
    }

    CompletableFuture<?> save() {
        return store.update(commit -> {
            unsavedBytes.set(0);
            byTopic.values().stream()
                    .flatMap(List::stream)
                    .filter(LocalTableUpdater::hasUnsaved)
                    .forEach(follower -> follower.save(commit));
        });
    }

    private void build(LocalTableUpdater follower) {
        if (follower.isBuilding()) {
            follower.follow(BUILD_STEP_BYTES);
            save().join();
            executor.run(() -> build(follower));
        }
    }

    /** The rows are worked out after the senders have their answers, so that they do not wait for it. */
    private void appended(Commit commit, String topic, Batch batch) {
        List<LocalTableUpdater> followers = of(topic);
        if (!followers.isEmpty()) {
            commit.afterAnswers(() -> {
                followers.forEach(LocalTableUpdater::beforeRead);
                if (unsavedBytes.get() >= maxUnsavedBytes) {
                    unsavedBytes.set(0);
                    var unused = save();
                }
            });
        }
    }

    private void planSave(String topic) {
        if (!saveIsPlanned.get()
                && of(topic).stream().anyMatch(LocalTableUpdater::hasUnsaved)
                && !saveIsPlanned.getAndSet(true)) {
            executor.runAfter(SAVE_AFTER_MILLIS, () -> {
                saveIsPlanned.set(false);
                save().join();
            });
        }
    }

    private List<LocalTableUpdater> of(String topic) {
        return byTopic.getOrDefault(topic, List.of());
    }
}
