package dev.sluice.server.kafka.group;

import dev.sluice.config.LiveSettings;
import dev.sluice.message.internal.text.NameSyntax;
import dev.sluice.server.kafka.fetch.FetchHandler;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.TopicState;
import dev.sluice.subscription.Cursor;
import dev.sluice.subscription.Subscription;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads groups' offsets from their subscriptions, and what they must be compared with from the logs. */
final class OffsetStore {
    /** @param removed identifies the state of the log: it changes whenever a message leaves it */
    private record LogStart(long removed, long position) {}

    private final Map<String, LogStart> logStarts = new HashMap<>();
    private final Store store;
    private final LiveSettings settings;

    OffsetStore(Store store, LiveSettings settings) {
        this.store = store;
        this.settings = settings;
    }

    /** Returns null if the subscription does not have the topic. */
    @Nullable
    CommittedOffsets read(Subscription subscription, String topic) {
        Cursor cursor = subscription.cursor(topic);
        return cursor == null
                ? null
                : CommittedOffsets.decode(partitions(topic), cursor, subscription.state(topic), logEnd(topic));
    }

    /** See {@link FetchHandler.GroupProgress#emptyRanges}. Unlike the cached methods, any thread may call it. */
    FetchHandler.EmptyRanges emptyRanges(String topic, Collection<Subscription> subscriptions) {
        List<CommittedOffsets> groups = subscriptions.stream()
                .filter(subscription -> partitions(topic) > 1 && !subscription.isSession())
                .map(subscription -> read(subscription, topic))
                .filter(Objects::nonNull)
                .toList();
        return (partition, range) -> groups.stream().anyMatch(offsets -> offsets.hasNoRecordIn(partition, range));
    }

    int partitions(String topic) {
        return settings.get().topic(topic).advertisedPartitions();
    }

    boolean hasPartition(String topic, int partition) {
        return NameSyntax.isLegal(topic) && partition >= 0 && partition < partitions(topic);
    }

    /** Returns the position of the oldest stored message, or else the log's end. */
    long logStart(String topic) {
        TopicState state = store.topic(topic);
        if (state == null || state.stored() == 0) {
            return state == null ? 0 : state.end();
        }
        long removed = state.start() + state.removed();
        LogStart known = logStarts.get(topic);
        if (known == null || known.removed != removed) {
            Batch oldest = store.firstBatchFrom(state, 0);
            known = new LogStart(removed, oldest == null ? state.end() : oldest.first());
            logStarts.put(topic, known);
        }
        return known.position;
    }

    void clearCache() {
        logStarts.clear();
    }

    long logEnd(String topic) {
        return store.end(topic);
    }
}
