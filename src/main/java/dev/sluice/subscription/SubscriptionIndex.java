package dev.sluice.subscription;

import dev.sluice.config.MemorySettings;
import dev.sluice.runtime.Listeners;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.state.SubscriptionStore;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The synced state of all subscriptions, by name and by topic. Any thread may read it. After the first {@link #load},
 * only the writer thread changes it.
 */
final class SubscriptionIndex {

    private final Subscriptions service;
    private final Store store;
    private final SubscriptionLimits clientLimits;
    private final SubscriptionLimits sessionLimits;
    private final NavigableMap<String, Subscription> byName = new ConcurrentSkipListMap<>();
    private final Map<String, TopicHolds> byTopic = new ConcurrentHashMap<>();
    final Listeners<Subscription> deleteListeners = new Listeners<>();

    SubscriptionIndex(Subscriptions service, Store store, MemorySettings memory) {
        this.service = service;
        this.store = store;
        this.clientLimits = new SubscriptionLimits(store, "subscriptions", memory.maxSubscriptions());
        this.sessionLimits = new SubscriptionLimits(store, "MQTT sessions", memory.maxStoredSessions());
    }

    /** MQTT sessions have limits of their own, so that they and the other subscriptions cannot crowd each other out. */
    SubscriptionLimits limitsOf(String name) {
        return name.startsWith(Subscriptions.SESSION_PREFIX) ? sessionLimits : clientLimits;
    }

    /**
     * Makes memory match the store. It reads everything first, so that a read that runs into damage changes nothing.
     */
    void load() {
        long now = service.now();
        Map<String, SubscriptionRecord> records = new HashMap<>();
        Map<String, Map<String, @Nullable Cursor>> cursors = new HashMap<>();
        store.subscriptions().forEach((name, topic, value) -> {
            Map<String, @Nullable Cursor> own = cursors.computeIfAbsent(name, unused -> new HashMap<>());
            if (topic.equals(SubscriptionStore.WHOLE)) {
                records.put(name, SubscriptionRecord.decode(value));
            } else {
                own.put(topic, Cursor.decode(value));
            }
        });
        for (Subscription subscription : byName.values()) {
            SubscriptionRecord record = records.get(subscription.name());
            if (record == null || record.id() != subscription.record.id()) {
                remove(subscription.name());
            }
        }
        cursors.forEach((name, own) -> {
            // A repair may have lost the subscription's record, and kept its cursors.
            SubscriptionRecord record = records.computeIfAbsent(name, unused -> SubscriptionRecord.create(null, now));
            Subscription known = byName.get(name);
            if (known != null) {
                publishDifferences(known, record, own);
            } else {
                // The last use may have been this much later than the saved one.
                add(name, record, own, Math.min(now, record.usedAt() + SubscriptionExpiry.SAVE_USE_MILLIS));
            }
        });
    }

    private void publishDifferences(
            Subscription subscription, SubscriptionRecord record, Map<String, @Nullable Cursor> stored) {
        Map<String, @Nullable Cursor> changed = new HashMap<>(stored);
        subscription.cursors.forEach((topic, cursor) -> {
            // The cursor of a topic that matches a pattern has no record until it moves.
            if (!changed.remove(topic, cursor) && !record.declares(topic)) {
                changed.putIfAbsent(topic, null);
            }
        });
        if (!changed.isEmpty() || !record.equals(subscription.record)) {
            publish(subscription.name(), record, changed, true);
        }
    }

    NavigableMap<String, Subscription> byName() {
        return Collections.unmodifiableNavigableMap(byName);
    }

    Collection<TopicHolds> topics() {
        return byTopic.values();
    }

    @Nullable
    TopicHolds topic(String topic) {
        return byTopic.get(topic);
    }

    /**
     * Makes a synced edit visible.
     *
     * @param changed the cursors that have changed, with null for those that were removed
     */
    void publish(String name, SubscriptionRecord record, Map<String, @Nullable Cursor> changed, boolean notifies) {
        Subscription subscription = byName.get(name);
        if (subscription == null) {
            add(name, record, changed, service.now());
            return;
        }
        SubscriptionRecord old = subscription.record;
        // The cursors change first, so that a consumer which sees the new epoch also sees the new position.
        changed.forEach((topic, cursor) -> setCursor(subscription, topic, cursor));
        subscription.record = record;
        limitsOf(name).count(old, -1);
        limitsOf(name).count(record, 1);
        if (!old.patterns().equals(record.patterns())) {
            subscription.cursors.forEach((topic, cursor) -> {
                TopicHolds holds = Objects.requireNonNull(byTopic.get(topic));
                hold(holds, subscription, cursor, record.declares(topic));
                release(holds, subscription, cursor, old.declares(topic));
            });
            followMatchingTopics(subscription);
        }
        if (notifies) {
            subscription.notifyConsumers();
        }
    }

    private void add(String name, SubscriptionRecord record, Map<String, @Nullable Cursor> cursors, long usedAt) {
        Subscription subscription = new Subscription(service, name, record, usedAt);
        reviewSession(subscription);
        limitsOf(name).count(record, 1);
        cursors.forEach((topic, cursor) -> setCursor(subscription, topic, cursor));
        followMatchingTopics(subscription);
        byName.put(name, subscription);
    }

    /** Makes a session's holds those of a declared subscription, or of any other, as the settings now say. */
    void reviewSession(Subscription subscription) {
        boolean isDeclared = subscription.isSession()
                && service.settings().subscriptions().declaredSessions().stream()
                        .anyMatch(ids ->
                                ids.matches(subscription.name().substring(Subscriptions.SESSION_PREFIX.length())));
        protectSession(subscription, isDeclared, subscription.activeSession);
    }

    void protectSession(Subscription subscription, boolean isDeclared, boolean isActive) {
        boolean wasProtected = subscription.isProtectedSession();
        subscription.declaredSession = isDeclared;
        subscription.activeSession = isActive;
        if (subscription.isProtectedSession() != wasProtected) {
            subscription.cursors.forEach((topic, cursor) -> {
                TopicHolds holds = Objects.requireNonNull(byTopic.get(topic));
                holds.hold(cursor.next(), !wasProtected);
                holds.release(cursor.next(), wasProtected);
            });
        }
    }

    void remove(String name) {
        Subscription subscription = Objects.requireNonNull(byName.remove(name));
        subscription.deleted = true;
        subscription.cursors.keySet().forEach(topic -> setCursor(subscription, topic, null));
        limitsOf(name).count(subscription.record, -1);
        subscription.notifyConsumers();
        deleteListeners.fire(subscription);
    }

    private void followMatchingTopics(Subscription subscription) {
        if (subscription.isDeclared()) {
            store.topics().stream()
                    .filter(topic -> !topic.isDeleted())
                    .forEach(topic -> followIfMatching(subscription, topic));
        }
    }

    void onNewTopic(TopicState topic) {
        for (Subscription subscription : byName.values()) {
            if (followIfMatching(subscription, topic)) {
                subscription.notifyConsumers();
            }
        }
    }

    private boolean followIfMatching(Subscription subscription, TopicState topic) {
        if (!subscription.declares(topic.name()) || subscription.cursors.containsKey(topic.name())) {
            return false;
        }
        setCursor(subscription, topic.name(), Cursor.atStartOf(topic));
        return true;
    }

    /** Moves back the cursors that a repair has left beyond the end of their log, which new messages will take. */
    void limitCursorsToLogs(BiConsumer<Subscription, String> onMoved) {
        for (Subscription subscription : byName.values()) {
            subscription.cursors.forEach((topic, cursor) -> {
                if (cursor.next() > store.end(topic)) {
                    publish(
                            subscription.name(),
                            subscription.record.withNextEpoch(),
                            Map.of(topic, cursor.limitTo(store.end(topic))),
                            true);
                    onMoved.accept(subscription, topic);
                }
            });
        }
    }

    /** The new hold is placed before the old one is released, so that the trimmer never sees neither. */
    private void setCursor(Subscription subscription, String topic, @Nullable Cursor cursor) {
        TopicHolds holds = byTopic.computeIfAbsent(topic, unused -> new TopicHolds(store.followers(), topic));
        boolean declared = subscription.declares(topic);
        // All subscriptions share one string for the topic's name.
        Cursor old =
                cursor == null ? subscription.cursors.remove(topic) : subscription.cursors.put(holds.topic, cursor);
        if (cursor != null) {
            holds.subscriptions.add(subscription);
            hold(holds, subscription, cursor, declared);
        } else {
            holds.subscriptions.remove(subscription);
        }
        if (old != null) {
            release(holds, subscription, old, declared);
        }
        if (holds.subscriptions.isEmpty()) {
            byTopic.remove(topic);
        }
    }

    private void hold(TopicHolds holds, Subscription subscription, Cursor cursor, boolean declared) {
        holds.hold(cursor.next(), declared || subscription.isProtectedSession());
        limitsOf(subscription.name()).countCursors(declared ? 0 : 1);
    }

    private void release(TopicHolds holds, Subscription subscription, Cursor cursor, boolean declared) {
        holds.release(cursor.next(), declared || subscription.isProtectedSession());
        limitsOf(subscription.name()).countCursors(declared ? 0 : -1);
    }
}
