package dev.sluice.mqtt.delivery;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.config.TableSettings;
import dev.sluice.config.mqtt.Routes;
import dev.sluice.mqtt.client.ReasonCode;
import dev.sluice.mqtt.client.Rights;
import dev.sluice.mqtt.client.SubscribeRequest;
import dev.sluice.mqtt.filter.TopicFilter;
import dev.sluice.mqtt.session.ClientSession;
import dev.sluice.mqtt.session.FilterSubscription;
import dev.sluice.mqtt.session.RetainedScan;
import dev.sluice.mqtt.session.SessionConnection;
import dev.sluice.mqtt.session.SharedGroup;
import dev.sluice.mqtt.session.SubscriberIndex;
import dev.sluice.mqtt.source.MissedNotice;
import dev.sluice.mqtt.source.SourceLog;
import dev.sluice.mqtt.source.SourceLogs;
import dev.sluice.mqtt.source.TableFeeds;
import dev.sluice.store.Store;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Carries out SUBSCRIBE and UNSUBSCRIBE, one filter at a time. */
final class SubscribeHandler {

    /** A stored session may have filters of about this much memory even when the store is full. */
    private static final int ALWAYS_STORED_BYTES = 8 << 10;

    private final Store store;
    private final LiveSettings settings;
    private final SubscriberIndex index;
    private final SourceLogs logs;
    private final TableFeeds tables;
    private final Runnable drainTables;

    /** @param group the name of a shared subscription, or null */
    private record Target(@Nullable String group, TopicFilter filter) {
        static @Nullable Target parse(String text) {
            if (!text.startsWith(SubscribeRequest.SHARED_PREFIX)) {
                TopicFilter filter = TopicFilter.parse(text);
                return filter == null ? null : new Target(null, filter);
            }
            String[] parts =
                    text.substring(SubscribeRequest.SHARED_PREFIX.length()).split("/", 2);
            TopicFilter filter = parts.length < 2 || !parts[0].matches("[^+#]+") ? null : TopicFilter.parse(parts[1]);
            return filter == null ? null : new Target(parts[0], filter);
        }
    }

    SubscribeHandler(
            Store store,
            LiveSettings settings,
            SubscriberIndex index,
            SourceLogs logs,
            TableFeeds tables,
            Runnable drainTables) {
        this.store = store;
        this.settings = settings;
        this.index = index;
        this.logs = logs;
        this.tables = tables;
        this.drainTables = drainTables;
    }

    /** Returns the granted QoS, or the reason code of a refusal. */
    int subscribe(SessionConnection connection, SubscribeRequest request) {
        Target target = Target.parse(request.filter());
        if (target == null) {
            return ReasonCode.TOPIC_FILTER_INVALID;
        }
        if (!mayReceiveAnything(connection.rights(), target.filter)) {
            return ReasonCode.NOT_AUTHORIZED;
        }
        if (target.group == null && tables.catchUp(target.filter)) {
            // What was acknowledged before this subscription is a retained row to it, and not a change.
            drainTables.run();
        }
        ClientSession session = connection.session();
        FilterSubscription existing = session.find(target.group, target.filter);
        FilterSubscription subscription = existing != null ? existing : add(session, target);
        if (subscription == null) {
            return ReasonCode.QUOTA_EXCEEDED;
        }
        subscription.setOptions(request.qos(), request.noLocal(), request.retainAsPublished(), request.identifier());
        boolean wantsRetained = request.retained() == SubscribeRequest.Retained.ALWAYS
                || (request.retained() == SubscribeRequest.Retained.IF_NEW && existing == null);
        if (wantsRetained && target.group == null) {
            if (existing != null) {
                session.cancelScans(existing);
            }
            session.addScan(new RetainedScan(subscription, session.presentEnds(logs.undispatched()), false));
        }
        return request.qos();
    }

    private @Nullable FilterSubscription add(ClientSession session, Target target) {
        FilterSubscription subscription;
        if (target.group == null) {
            subscription =
                    new FilterSubscription(session, target.filter, null, session.presentEnds(logs.undispatched()));
        } else {
            Map<SourceLog, Long> ends =
                    logs.undispatched().stream().collect(Collectors.toUnmodifiableMap(log -> log, SourceLog::end));
            subscription = new FilterSubscription(
                    session, target.filter, index.group(target.group, target.filter, ends), Map.of());
        }
        boolean fitsStore = !session.isDurable()
                || session.memory().bytes() + subscription.heapBytes() <= ALWAYS_STORED_BYTES
                || store.quota().roomBytes() > 0;
        if (!fitsStore || !session.memory().hasRoomFor(subscription.heapBytes())) {
            return null;
        }
        SharedGroup group = subscription.group();
        if (group != null && !group.isOnline()) {
            group.skipMissedQos0();
        }
        index.add(session, subscription);
        return subscription;
    }

    /** Each message is checked too, so a filter is refused only if it is plain that it would never get one. */
    private boolean mayReceiveAnything(Rights rights, TopicFilter filter) {
        Settings current = settings.get();
        String text = filter.toString();
        if (text.startsWith(MissedNotice.PREFIX)) {
            return true;
        }
        boolean mayUseTable = false;
        for (TableSettings table : current.tables().values()) {
            String prefix = table.mqttPrefix();
            if (!prefix.isEmpty() && text.startsWith(prefix)) {
                return rights.tables().test(table.name());
            }
            mayUseTable |= !prefix.isEmpty()
                    && filter.overlaps(prefix.getBytes(UTF_8))
                    && rights.tables().test(table.name());
        }
        Routes routes = current.mqtt().routes();
        if (!filter.hasWildcard() || routes.rules().isEmpty()) {
            return mayUseTable || rights.topics().test(routes.topicOf(text));
        }
        return mayUseTable || rights.readsAnyTopic();
    }

    /** Returns the reason code. */
    int unsubscribe(ClientSession session, String filter) {
        Target target = Target.parse(filter);
        if (target == null) {
            return ReasonCode.TOPIC_FILTER_INVALID;
        }
        FilterSubscription subscription = session.find(target.group, target.filter);
        if (subscription == null) {
            return ReasonCode.NO_SUBSCRIPTION_EXISTED;
        }
        index.remove(session, subscription);
        return ReasonCode.SUCCESS;
    }
}
