package dev.sluice.mqtt.source;

import dev.sluice.config.Settings;
import dev.sluice.runtime.Registration;
import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.MqttOutboundStore;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Follows the topics that may hold MQTT messages, with one follower for each however many sessions there are.
 *
 * <p>Each append reaches the delivery thread as a task of its own, queued before the sender is answered. So that thread
 * sees appends and subscriptions in the order in which clients can observe them.
 */
public final class SourceLogs implements AutoCloseable {
    private final Store store;
    private final Routing routing;
    private final Executor thread;
    private final Map<String, SourceLog> byName = new ConcurrentHashMap<>();
    private final Set<SourceLog> undispatched = new LinkedHashSet<>();
    private final Set<SourceLog> unsaved = new HashSet<>();

    /** The logs whose followers are behind what has been dispatched. */
    private final Set<SourceLog> held = new HashSet<>();

    // Confined to the writer thread.
    private final Map<String, Long> announcedEnds = new HashMap<>();

    private List<LogFollower> sessionHolds = List.of();
    private List<Registration> changes = List.of();
    private Runnable onAppend = () -> {};
    private Consumer<SourceLog> onTruncated = log -> {};

    public SourceLogs(Store store, Routing routing, Executor thread) {
        this.store = store;
        this.routing = routing;
        this.thread = thread;
    }

    /**
     * Continues where the last checkpoint was made. Call it before trimming starts.
     *
     * @param inUse the topics in which stored sessions have messages queued, be it under earlier rules
     */
    public void start(Set<String> inUse, Runnable appendListener, Consumer<SourceLog> truncationListener) {
        onAppend = appendListener;
        onTruncated = truncationListener;
        MqttOutboundStore.Checkpoint checkpoint = store.mqttOutbound().checkpoint();
        Map<String, MqttOutboundStore.Progress> stored = store.mqttOutbound().progressByTopic();
        MqttOutboundStore.RulesHash rules = routing.hash();
        for (TopicState topic : store.topics()) {
            MqttOutboundStore.Progress progress = stored.get(topic.name());
            if (progress == null && !inUse.contains(topic.name()) && !routing.mayHoldMqttMessages(topic.name())) {
                continue;
            }
            long start = progress != null ? progress.dispatched() : checkpoint != null ? 0 : topic.end();
            if (start >= topic.end() && !inUse.contains(topic.name()) && !routing.mayHoldMqttMessages(topic.name())) {
                var unused = store.update(commit -> store.mqttOutbound().deleteProgress(commit, topic.name()));
                continue;
            }
            SourceLog log = follow(topic.name(), Math.min(start, topic.end()));
            log.endAtStart = topic.end();
            boolean hasSameRules = checkpoint != null && checkpoint.rules().equals(rules);
            log.trustedBefore = !hasSameRules ? topic.end() : progress != null ? progress.trustedBefore() : 0;
            log.ignoredBefore =
                    progress == null && checkpoint != null && checkpoint.rules().present() != rules.present()
                            ? checkpoint.savedAt()
                            : 0;
            if (progress == null || !hasSameRules) {
                unsaved.add(log);
            }
        }
        changes =
                List.of(store.onTopicChange(this::announce), store.onArchived(topics -> topics.forEach(this::forget)));
        // On the writer thread, so that no append falls between this and the listener.
        var unused = store.update(commit -> store.topics().forEach(this::announce));
        byName.values().forEach(log -> setEnd(log, store.end(log.name())));
    }

    private SourceLog follow(String topic, long position) {
        return byName.computeIfAbsent(topic, name -> new SourceLog(name, store.follow(name, position)));
    }

    /** Runs on the writer thread. A new topic is held from here on, before the trimmer can get to it. */
    private void announce(TopicState topic) {
        Long before = announcedEnds.put(topic.name(), topic.end());
        if (before != null && before == topic.end()) {
            return;
        }
        SourceLog known = byName.get(topic.name());
        if (known != null || routing.mayHoldMqttMessages(topic.name())) {
            SourceLog log = known != null ? known : follow(topic.name(), before == null ? 0 : before);
            long end = topic.end();
            thread.execute(before != null && end < before ? () -> truncate(log, end) : () -> setEnd(log, end));
        }
    }

    /** Runs on the writer thread. The log of an archived topic stays if a session may still refer to it. */
    private void forget(TopicState topic) {
        announcedEnds.remove(topic.name());
        SourceLog log = byName.get(topic.name());
        if (log != null
                && log.follower.position() >= topic.end()
                && store.followers().heldFrom(topic.name(), LogFollower.Hold.EVICTABLE) == Long.MAX_VALUE
                && store.followers().heldFrom(topic.name(), LogFollower.Hold.BACKLOG) == Long.MAX_VALUE) {
            byName.remove(topic.name());
            log.follower.close();
        }
    }

    private void setEnd(SourceLog log, long end) {
        log.end = Math.max(log.end, end);
        if (log.dispatched < log.end) {
            undispatched.add(log);
            onAppend.run();
        }
    }

    private void truncate(SourceLog log, long end) {
        log.end = end;
        log.saved = Math.min(log.saved, end);
        log.endAtStart = Math.min(log.endAtStart, end);
        log.trustedBefore = Math.min(log.trustedBefore, end);
        advance(log, Math.min(log.dispatched, end));
        onTruncated.accept(log);
    }

    /** Returns whether the rules have changed, so that a checkpoint is due. */
    public boolean reconfigure(Settings next) {
        if (!routing.reconfigure(next)) {
            return false;
        }
        store.topics().stream()
                .filter(topic -> routing.mayHoldMqttMessages(topic.name()))
                .forEach(topic -> follow(topic.name(), topic.end()));
        for (SourceLog log : byName.values()) {
            log.trustedBefore = log.end;
            unsaved.add(log);
        }
        return true;
    }

    public @Nullable SourceLog find(String topic) {
        return byName.get(topic);
    }

    /** Returns the logs that have messages which are yet to be matched against the filters. */
    public Collection<SourceLog> undispatched() {
        return undispatched;
    }

    /** Records that the log has been dispatched up to the position. The other logs get their turn first. */
    public void advance(SourceLog log, long position) {
        log.dispatched = position;
        undispatched.remove(log);
        if (position < log.end) {
            undispatched.add(log);
        }
        unsaved.add(log);
        held.add(log);
    }

    public boolean hasUnsavedProgress() {
        return !unsaved.isEmpty();
    }

    /** The progress of all logs at one moment. */
    public final class Snapshot {
        private final Map<SourceLog, MqttOutboundStore.Progress> progress = new HashMap<>();
        private final MqttOutboundStore.Checkpoint checkpoint = new MqttOutboundStore.Checkpoint(
                routing.hash(), store.clock().now().elapsed());

        private Snapshot() {
            unsaved.forEach(
                    log -> progress.put(log, new MqttOutboundStore.Progress(log.dispatched, log.trustedBefore)));
            unsaved.clear();
        }

        /** Runs on the writer thread. */
        public void writeTo(Commit commit) {
            MqttOutboundStore records = store.mqttOutbound();
            records.putCheckpoint(commit, checkpoint);
            progress.forEach((log, reached) -> records.putProgress(commit, log.name(), reached));
        }

        public void onSaved() {
            progress.forEach((log, reached) -> log.saved = reached.dispatched());
        }

        public void onFailed() {
            unsaved.addAll(progress.keySet());
        }
    }

    public Snapshot snapshot() {
        return new Snapshot();
    }

    /** Lets the logs be trimmed as far as they have been dispatched, which is safe if no stored session is affected. */
    public void skipSaving() {
        held.forEach(log -> log.saved = log.dispatched);
    }

    /**
     * Releases what has been saved for trimming. Returns whether anything is left to save.
     *
     * @param needed for each log, the oldest position that a session needs which is not stored. Like the queue of a
     *     stored session, it gives way when space is low.
     */
    public boolean moveHolds(Map<SourceLog, Long> needed) {
        List<LogFollower> earlier = sessionHolds;
        sessionHolds = needed.entrySet().stream()
                .map(hold -> store.followers().open(hold.getKey().name(), LogFollower.Hold.EVICTABLE, hold.getValue()))
                .toList();
        earlier.forEach(LogFollower::close);
        held.forEach(log -> log.follower.moveTo(log.saved));
        held.removeIf(log -> log.saved == log.dispatched);
        return !held.isEmpty();
    }

    /** The holds stay, because the trimmer may still be running. */
    @Override
    public void close() {
        changes.forEach(Registration::close);
    }
}
