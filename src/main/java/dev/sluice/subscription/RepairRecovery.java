package dev.sluice.subscription;

import dev.sluice.store.LogHoles;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Removal;
import dev.sluice.store.state.SubscriptionStore;
import dev.sluice.store.state.SubscriptionStore.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Restores the subscriptions' records after a repair, which may have lost some and brought back old ones, and counts
 * the messages that the repair has cost them.
 */
final class RepairRecovery {
    private final Subscriptions service;
    private final Store store;
    private volatile boolean needsRewrite;
    private final AtomicBoolean needsCount = new AtomicBoolean();

    RepairRecovery(Subscriptions service) {
        this.service = service;
        this.store = service.store();
    }

    /** Returns whether the store was repaired since the records were last checked. */
    boolean isDue() {
        return store.subscriptions().repairStamp() != store.repairStamp();
    }

    /** Runs before any commit follows the repair. */
    void begin() {
        List<Map.Entry<Subscription, String>> lowered = new ArrayList<>();
        service.index().limitCursorsToLogs((subscription, topic) -> lowered.add(Map.entry(subscription, topic)));
        needsRewrite = true;
        needsCount.set(!service.all().isEmpty());
        // This is queued at once, so that the lowered cursors are saved before their logs grow past the old ones.
        var unused = store.update(commit -> {
            rewriteIfNeeded(commit);
            lowered.forEach(cursor -> clearState(commit, cursor.getKey(), cursor.getValue()));
        });
    }

    /** The consumer's state may have positions beyond the log too, such as a Kafka group's offsets. */
    private void clearState(Commit commit, Subscription subscription, String topic) {
        SubscriptionEdit edit = service.editIfExists(commit, subscription);
        if (edit != null) {
            edit.setState(topic, new byte[0]);
            edit.save();
        }
    }

    /** Replaces the records with the state in memory. It precedes every edit, so memory has all changes up to here. */
    void rewriteIfNeeded(Commit commit) {
        if (!needsRewrite || SubscriptionStore.of(commit).repairStamp() == store.repairStamp()) {
            return;
        }
        SubscriptionStore.deleteAll(commit, Kind.PROGRESS);
        for (Subscription subscription : service.all()) {
            SubscriptionStore.put(
                    commit, Kind.PROGRESS, subscription.name(), SubscriptionStore.WHOLE, subscription.record.encode());
            subscription.cursors.forEach((topic, cursor) ->
                    SubscriptionStore.put(commit, Kind.PROGRESS, subscription.name(), topic, cursor.encode()));
        }
        SubscriptionStore.putRepairStamp(commit, store.repairStamp());
        commit.afterSync(() -> needsRewrite = false);
    }

    /** Reads each backlog if a repair has been since the last call, and counts its new holes. It blocks meanwhile. */
    void countLosses() {
        if (!needsCount.getAndSet(false)) {
            return;
        }
        for (TopicHolds holds : service.index().topics()) {
            TopicState topic = store.topic(holds.topic);
            PositionSet holes =
                    topic == null ? PositionSet.EMPTY : LogHoles.withoutBatches(store, topic, holds.lowest());
            PositionSet counted = CountedHoles.read(store.subscriptions(), holds.topic);
            PositionSet lost = PositionSet.ofAscending(holes.ranges().stream()
                    .flatMap(hole -> counted.gapsIn(hole).stream())
                    .toList());
            if (!lost.isEmpty()) {
                service.inShortCommits(
                        List.copyOf(holds.subscriptions),
                        (commit, subscription) -> MissedMessages.count(
                                service,
                                commit,
                                subscription,
                                new Removal(holds.topic, lost, PositionSet.EMPTY, Long.MAX_VALUE)));
            }
            if (!holes.equals(counted)) {
                store.update(commit -> CountedHoles.write(commit, holds.topic, holes))
                        .join();
            }
        }
    }

    /** Records the holes before which a cursor has been placed, so that no later repair counts them. It blocks meanwhile. */
    void recordOldHoles() {
        for (TopicHolds holds : service.index().topics()) {
            TopicState topic = holds.hasMovedBack.getAndSet(false) ? store.topic(holds.topic) : null;
            PositionSet holes = topic == null
                    ? PositionSet.EMPTY
                    : LogHoles.forReaders(store, topic, new PositionRange(holds.lowest(), topic.end()));
            if (!holes.isEmpty()) {
                store.update(commit -> {
                            // Otherwise some of the holes may be from a repair.
                            if (!needsCount.get()) {
                                CountedHoles.add(commit, holds, holes);
                            }
                        })
                        .join();
            }
        }
    }
}
