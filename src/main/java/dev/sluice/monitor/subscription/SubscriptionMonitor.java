package dev.sluice.monitor.subscription;

import dev.sluice.store.Store;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.subscription.Cursor;
import dev.sluice.subscription.Subscription;
import dev.sluice.subscription.Subscriptions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Derives the status of subscriptions. It reads one batch for each topic in which one is behind. Thread-safe. */
public final class SubscriptionMonitor {
    private static final Logger LOG = Logger.getLogger(SubscriptionMonitor.class);

    /** How many subscriptions that clients have made are in the agent's status. */
    private static final int MAX_LISTED = 100;

    /** The first message that is stored at or after {@code next}, while this many had been removed from its topic. */
    private record Oldest(long next, long removed, long position, long appendedAt, long acceptedAt) {}

    private final Store store;
    private final Subscriptions subscriptions;
    private final BacklogCounter backlogs;

    /** For each declared subscription and topic, since a pattern can match thousands of topics. */
    private final Map<Subscription, Map<String, Oldest>> known = Collections.synchronizedMap(new WeakHashMap<>());

    public SubscriptionMonitor(Store store, Subscriptions subscriptions) {
        this.store = store;
        this.backlogs = new BacklogCounter(store);
        this.subscriptions = subscriptions;
    }

    /** Returns the visible subscriptions, with counts that cover only the given topics. */
    public SubscriptionOverview overview(Predicate<Subscription> isVisible, Predicate<String> topics) {
        List<Subscription> visible =
                subscriptions.all().stream().filter(isVisible).toList();
        Stream<Subscription> furthestBehind = visible.stream()
                .filter(subscription ->
                        !subscription.isDeclared() && (!subscription.isSession() || subscription.isProtectedSession()))
                .map(subscription -> Map.entry(subscription, positionsBehind(subscription, topics)))
                .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
                .limit(MAX_LISTED)
                .map(Map.Entry::getKey);
        List<SubscriptionStatus> listed = Stream.concat(
                        visible.stream().filter(Subscription::isDeclared), furthestBehind)
                .distinct()
                .map(subscription -> details(subscription, topics).status())
                .sorted(Comparator.comparing(SubscriptionStatus::kind))
                .toList();
        return new SubscriptionOverview(listed, visible.size() - listed.size());
    }

    /** Returns the progress in one topic of the visible subscriptions that matter most, as in the {@link #overview}. */
    public Map<String, CursorStatus> ofTopic(String topic, Predicate<Subscription> isVisible) {
        Map<String, CursorStatus> byName = new TreeMap<>();
        Comparator<Map.Entry<Subscription, Cursor>> declaredFirst =
                Comparator.comparing(entry -> !entry.getKey().isDeclared());
        subscriptions.of(topic).stream()
                .filter(subscription -> !subscription.isSession() && isVisible.test(subscription))
                .flatMap(subscription ->
                        Stream.ofNullable(subscription.cursor(topic)).map(cursor -> Map.entry(subscription, cursor)))
                .sorted(declaredFirst.thenComparingLong(
                        entry -> entry.getValue().next()))
                .limit(MAX_LISTED)
                .forEach(entry -> byName.put(entry.getKey().name(), status(entry.getKey(), topic, entry.getValue())));
        return byName;
    }

    public SubscriptionStatus.Details details(Subscription subscription, Predicate<String> topics) {
        Map<String, CursorStatus> cursors = new TreeMap<>();
        subscription.cursors().forEach((topic, cursor) -> {
            if (topics.test(topic)) {
                cursors.put(topic, status(subscription, topic, cursor));
            }
        });
        OptionalLong expiry = subscription.expiresInMillis();
        SubscriptionStatus status = new SubscriptionStatus(
                subscription.name(),
                kindOf(subscription),
                subscription.owner(),
                subscription.consumers(),
                expiry.isPresent() ? expiry.getAsLong() : null,
                cursors.values().stream().map(CursorStatus::lag).reduce(Lag.NONE, Lag::plus));
        // What it missed in a deleted topic still counts, so that the total never falls.
        cursors.keySet().removeIf(this::isDeleted);
        return new SubscriptionStatus.Details(status, cursors);
    }

    private static SubscriptionStatus.Kind kindOf(Subscription subscription) {
        if (subscription.isDeclared() || subscription.isDeclaredSession()) {
            return SubscriptionStatus.Kind.DECLARED;
        }
        return subscription.isSession() ? SubscriptionStatus.Kind.MQTT : SubscriptionStatus.Kind.CLIENT;
    }

    private boolean isDeleted(String name) {
        TopicState topic = store.topic(name);
        return topic != null && topic.isDeleted();
    }

    /** An upper bound on the lag that needs no read. */
    private long positionsBehind(Subscription subscription, Predicate<String> topics) {
        return subscription.cursors().entrySet().stream()
                .filter(cursor -> topics.test(cursor.getKey()))
                .mapToLong(
                        cursor -> store.end(cursor.getKey()) - cursor.getValue().next())
                .sum();
    }

    private CursorStatus status(Subscription subscription, String topic, Cursor cursor) {
        return new CursorStatus(
                cursor.next(), subscription.declares(topic), lag(subscription, store.topic(topic), cursor));
    }

    private Lag lag(Subscription subscription, @Nullable TopicState topic, Cursor cursor) {
        if (topic == null || cursor.next() >= topic.end()) {
            return new Lag(0, null, cursor.missed());
        }
        try {
            Oldest oldest = oldest(subscription, topic, cursor.next());
            return oldest == null
                    ? new Lag(0, null, cursor.missed())
                    : new Lag(
                            backlogs.countFrom(oldest.position, subscription, topic, cursor),
                            store.clock().ageMillis(oldest.appendedAt, oldest.acceptedAt),
                            cursor.missed());
        } catch (StoreException e) {
            // The status must work on a damaged store, and the store reports its damage itself.
            LOG.debugf(e, "The oldest message of topic %s cannot be read", topic.name());
            return new Lag(
                    topic.countIn(new PositionRange(cursor.next(), topic.end()), PositionSet.EMPTY),
                    null,
                    cursor.missed());
        }
    }

    private @Nullable Oldest oldest(Subscription subscription, TopicState topic, long next) {
        Map<String, Oldest> byTopic = subscription.isDeclared()
                ? known.computeIfAbsent(subscription, unused -> new ConcurrentHashMap<>())
                : new HashMap<>();
        Oldest oldest = byTopic.get(topic.name());
        if (oldest != null && oldest.next == next && oldest.removed == topic.removed()) {
            return oldest;
        }
        List<Oldest> found = new ArrayList<>(1);
        store.read(
                topic,
                next,
                batch -> batch.replayOf() != null
                        || !found.add(new Oldest(
                                next,
                                topic.removed(),
                                Math.max(next, batch.first()),
                                batch.appendedAt(),
                                batch.acceptedAt())));
        return byTopic.compute(topic.name(), (unused, outdated) -> found.isEmpty() ? null : found.get(0));
    }
}
