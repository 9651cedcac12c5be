package dev.sluice.mqtt.delivery;

import dev.sluice.config.LiveSettings;
import dev.sluice.mqtt.client.Outputs;
import dev.sluice.mqtt.session.ClientSession;
import dev.sluice.mqtt.session.SessionWriter;
import dev.sluice.mqtt.session.SharedGroup;
import dev.sluice.mqtt.session.Subscriber;
import dev.sluice.mqtt.source.DeleteMarks;
import dev.sluice.mqtt.source.SourceLog;
import dev.sluice.mqtt.source.SourceLogs;
import dev.sluice.runtime.SupervisedExecutor;
import dev.sluice.runtime.Supervisor;
import dev.sluice.runtime.TaskHealth;
import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicState;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.SubscriptionException;
import dev.sluice.subscription.Subscriptions;
import dev.sluice.subscription.Update;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Saves the sessions that have changed and the logs' progress in one commit: once a second while anything changes, and
 * at once when a packet waits for it. One checkpoint is under way at a time, so all who wait meanwhile share the next.
 */
final class Checkpointer implements Outputs.Deferrer {
    private static final long INTERVAL_MILLIS = 1_000;

    /** The interval while senders may be waiting for the trimming that the last checkpoint still holds up. */
    private static final long SHORT_INTERVAL_MILLIS = 50;

    private final Store store;
    private final LiveSettings settings;
    private final Subscriptions subscriptions;
    private final SourceLogs logs;
    private final DeleteMarks marks;
    private final SupervisedExecutor thread;
    private final Runnable onTick;
    private final ActiveSessions active;
    private final TaskHealth health = Supervisor.global().nonVital("Saving MQTT sessions");
    private final List<Subscriber> changed = new ArrayList<>();

    /** The sessions that are not stored, and may need messages that the logs would otherwise give up. */
    private final Set<ClientSession> holding = new HashSet<>();

    private List<Runnable> afterNext = new ArrayList<>();

    /** Null unless a checkpoint is under way. */
    private @Nullable List<Runnable> afterRunning;

    private int storedSessions;
    private boolean hasRoomForTopics = true;
    private boolean isTickScheduled;
    private boolean isEarlyTickScheduled;
    private boolean isSaveScheduled;

    private record Change(ClientSession session, Subscription stored, Update update, boolean isActive) {}

    /** @param onTick runs once a second while anything changes, and once more afterwards */
    Checkpointer(
            Store store,
            LiveSettings settings,
            Subscriptions subscriptions,
            SourceLogs logs,
            DeleteMarks marks,
            SupervisedExecutor thread,
            Runnable onTick) {
        this.store = store;
        this.settings = settings;
        this.subscriptions = subscriptions;
        this.logs = logs;
        this.marks = marks;
        this.thread = thread;
        this.onTick = onTick;
        this.active = new ActiveSessions(() -> store.clock().now().elapsed());
    }

    void countStoredSessions(int added) {
        storedSessions += added;
    }

    /**
     * Returns whether the stored sessions could, at the last checkpoint, have messages in flight from further topics.
     */
    boolean hasRoomForTopics() {
        return hasRoomForTopics;
    }

    /** Records that a subscriber's queue or its messages in flight have changed. */
    void markChanged(Subscriber subscriber) {
        if (!subscriber.isChanged) {
            subscriber.isChanged = true;
            changed.add(subscriber);
            scheduleTick();
        }
    }

    /** Records a change that must be saved even if nothing is queued, such as one of the subscriptions. */
    void markEdited(ClientSession session) {
        session.isSavedAsIdle = false;
        markChanged(session);
    }

    @Override
    public void defer(boolean needsCheckpoint, Runnable action) {
        if (needsCheckpoint || afterRunning == null || !afterNext.isEmpty()) {
            afterNext.add(action);
            saveSoon();
        } else {
            afterRunning.add(action);
        }
    }

    /** The save is a task of its own, so that it sees the state after the present step, and not from its middle. */
    void saveSoon() {
        if (!isSaveScheduled) {
            isSaveScheduled = true;
            thread.execute(() -> {
                isSaveScheduled = false;
                save();
            });
        }
    }

    void scheduleTick() {
        if (!isTickScheduled) {
            isTickScheduled = true;
            thread.schedule(INTERVAL_MILLIS, this::tick);
        }
    }

    /** Call this when more of the log is dispatched, which can be trimmed only after a checkpoint. */
    void onProgress(SourceLog log) {
        scheduleTick();
        if (!isEarlyTickScheduled && (store.quota().isLow() || isNearItsLimit(log.name()))) {
            isEarlyTickScheduled = true;
            thread.schedule(SHORT_INTERVAL_MILLIS, () -> {
                isEarlyTickScheduled = false;
                saveAndRelease();
            });
        }
    }

    private boolean isNearItsLimit(String topic) {
        TopicState state = store.topic(topic);
        return state != null && state.bytes() > settings.get().topic(topic).maxBytes() / 2;
    }

    private void tick() {
        isTickScheduled = false;
        onTick.run();
        active.lapsed().forEach(this::markChanged);
        saveAndRelease();
    }

    private void saveAndRelease() {
        save();
        if (afterRunning == null) {
            moveHolds();
        }
    }

    private void save() {
        if (afterRunning != null) {
            scheduleTick();
            return;
        }
        List<Change> changes = takeChanges();
        List<Runnable> waiting = afterNext;
        afterNext = new ArrayList<>();
        if (changes.isEmpty() && (storedSessions == 0 || !(logs.hasUnsavedProgress() || marks.isUnsaved()))) {
            logs.skipSaving();
            waiting.forEach(Runnable::run);
            return;
        }
        afterRunning = waiting;
        SourceLogs.Snapshot progress = logs.snapshot();
        var unused = write(changes, progress)
                .whenComplete((done, error) -> thread.execute(() -> finish(changes, progress, error)));
    }

    private CompletableFuture<?> write(List<Change> changes, SourceLogs.Snapshot progress) {
        Consumer<Commit> saveMarks = marks.snapshot();
        return store.update(commit -> {
            for (Change change : changes) {
                try {
                    change.stored.setActiveSession(change.isActive);
                    change.stored.update(commit, change.update);
                } catch (SubscriptionException refused) {
                    if (refused.reason() != SubscriptionException.Reason.NOT_FOUND) {
                        // A refusal would keep what the job has written, and a checkpoint must be whole.
                        throw new IllegalStateException(refused);
                    }
                }
            }
            progress.writeTo(commit);
            saveMarks.accept(commit);
        });
    }

    private void finish(List<Change> changes, SourceLogs.Snapshot progress, @Nullable Throwable error) {
        List<Runnable> waiting = Objects.requireNonNull(afterRunning);
        afterRunning = null;
        if (error != null) {
            StoreException.reportUnlessOwn(health, error);
            progress.onFailed();
            changes.forEach(change -> markEdited(change.session));
            afterNext.addAll(0, waiting);
            scheduleTick();
            return;
        }
        health.succeeded();
        progress.onSaved();
        hasRoomForTopics = subscriptions.hasRoomForSessionTopics();
        waiting.forEach(Runnable::run);
        if (!afterNext.isEmpty()) {
            saveSoon();
        }
        moveHolds();
    }

    private List<Change> takeChanges() {
        List<Change> changes = new ArrayList<>();
        // The list grows while it is read, by the members of the groups in it.
        for (int i = 0; i < changed.size(); i++) {
            if (changed.get(i) instanceof SharedGroup group) {
                group.members().forEach(member -> markChanged(member.subscriber()));
            } else if (changed.get(i) instanceof ClientSession session) {
                collect(session, changes);
            }
        }
        changed.forEach(subscriber -> subscriber.isChanged = false);
        changed.clear();
        return changes;
    }

    private void collect(ClientSession session, List<Change> changes) {
        session.inFlight().trim();
        Subscription stored = session.stored();
        if (stored == null) {
            holding.add(session);
            return;
        }

        Map<SourceLog, Long> needed = new HashMap<>();
        session.addNeededPositions(needed);
        boolean isActive = active.update(session, !needed.isEmpty());
        boolean isIdle = needed.isEmpty() && !session.hasRowsToSend();
        if (!session.isEnded && !(isIdle && session.isSavedAsIdle)) {
            Update update = StoredCursors.update(stored, needed)
                    .state(SessionWriter.encode(session))
                    .expireAfter(TimeUnit.SECONDS.toMillis(session.expirySeconds));
            changes.add(new Change(session, stored, update, isActive));
            session.isSavedAsIdle = isIdle;
        }
    }

    /** A session that has changed since the last checkpoint needs nothing before it that it did not need then. */
    private void moveHolds() {
        Map<SourceLog, Long> needed = new HashMap<>();
        holding.removeIf(session -> {
            Map<SourceLog, Long> own = new HashMap<>();
            session.addNeededPositions(own);
            own.forEach((log, position) -> needed.merge(log, position, Math::min));
            return own.isEmpty();
        });
        if (logs.moveHolds(needed) || !active.isEmpty()) {
            scheduleTick();
        }
    }

    /** Makes a last checkpoint, behind the one that may be under way. The thread must take no further task. */
    CompletableFuture<?> close() {
        health.close();
        List<Change> changes = takeChanges();
        return storedSessions == 0 ? CompletableFuture.completedFuture(true) : write(changes, logs.snapshot());
    }
}
