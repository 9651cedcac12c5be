package dev.sluice.table;

import dev.sluice.store.Batch;
import dev.sluice.store.Commit;
import dev.sluice.store.Store;
import dev.sluice.store.StoreException;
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
    private final Chores chores;
    private final long maxUnsavedBytes;
    private final Map<String, List<LogFollower>> byTopic = new ConcurrentHashMap<>();
    private final AtomicLong unsavedBytes = new AtomicLong();
    private final AtomicBoolean saveIsPlanned = new AtomicBoolean();

    LocalTables(Store store, Chores chores) {
        this.store = store;
        this.chores = chores;
        // Saving draws on the quota's reserve.
        this.maxUnsavedBytes = Math.min(MAX_UNSAVED_BYTES, store.space().maxBytes() / 16);
        store.holdLog(topic ->
                of(topic).stream().mapToLong(LogFollower::heldFrom).min().orElse(Long.MAX_VALUE));
        store.onAppend(this::appended);
        store.onTopicChange(topic -> planSave(topic.name()));
    }

    /** A table that was in use, or has little to read, is up to date on return. Any other goes on in the background. */
    void add(Table table) {
        LogFollower follower = new LogFollower(store, table, unsavedBytes);
        table.feedFrom(follower);
        byTopic.computeIfAbsent(follower.topic(), unused -> new CopyOnWriteArrayList<>())
                .add(follower);
        try {
            if (follower.follow(table.definition.built ? Long.MAX_VALUE : BUILD_STEP_BYTES)) {
                planSave(follower.topic());
                return;
            }
        } catch (StoreException damage) {
            // The store repairs itself, and the build goes on from there.
        }
        chores.run(() -> build(follower));
    }

    void remove(LogFollower follower) {
        byTopic.computeIfPresent(
                follower.topic(),
                (topic, followers) -> followers.remove(follower) && followers.isEmpty() ? null : followers);
    }

    CompletableFuture<?> save() {
        return store.update(commit -> {
            unsavedBytes.set(0);
            byTopic.values().stream()
                    .flatMap(List::stream)
                    .filter(LogFollower::hasUnsaved)
                    .forEach(follower -> follower.save(commit));
        });
    }

    private void build(LogFollower follower) {
        if (follower.isBuilding()) {
            follower.follow(BUILD_STEP_BYTES);
            save().join();
            chores.run(() -> build(follower));
        }
    }

    /** The rows are worked out after the senders have their answers, so that they do not wait for it. */
    private void appended(Commit commit, String topic, Batch batch) {
        List<LogFollower> followers = of(topic);
        if (!followers.isEmpty()) {
            commit.afterAnswers(() -> {
                followers.forEach(LogFollower::beforeRead);
                if (unsavedBytes.get() >= maxUnsavedBytes) {
                    unsavedBytes.set(0);
                    var unused = save();
                }
            });
        }
    }

    private void planSave(String topic) {
        if (!saveIsPlanned.get()
                && of(topic).stream().anyMatch(LogFollower::hasUnsaved)
                && !saveIsPlanned.getAndSet(true)) {
            chores.runAfter(SAVE_AFTER_MILLIS, () -> {
                saveIsPlanned.set(false);
                save().join();
            });
        }
    }

    private List<LogFollower> of(String topic) {
        return byTopic.getOrDefault(topic, List.of());
    }
}
