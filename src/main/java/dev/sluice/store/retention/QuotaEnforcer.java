package dev.sluice.store.retention;

import dev.sluice.config.LiveSettings;
import dev.sluice.config.Settings;
import dev.sluice.config.TopicSettings;
import dev.sluice.store.log.BatchDeletion;
import dev.sluice.store.log.Committer;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicLog;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.PositionRange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Deletes the oldest batches of a topic that exceeds its own size limit, and of drop-oldest topics when the store is
 * full. Only with drop-oldest does it delete batches that a cluster or a backlog hold still needs. It runs on
 * the cleaner's thread.
 */
final class QuotaEnforcer {
    private static final int MAX_BATCHES_PER_COMMIT = 10_000;

    private final TopicLog log;
    private final Committer committer;
    private final LiveSettings settings;
    private final Map<String, Long> requestedBytes = new ConcurrentHashMap<>();

    /** For each topic that has refused a request, the position before which nothing was left to evict. */
    private final Map<String, Long> exhaustedAt = new ConcurrentHashMap<>();

    QuotaEnforcer(TopicLog log, Committer committer, LiveSettings settings) {
        this.log = log;
        this.committer = committer;
        this.settings = settings;
    }

    /** Records the size of a request that did not fit into its topic. Thread-safe. */
    void requestSpace(String topic, long bytes) {
        requestedBytes.merge(topic, bytes, Math::max);
    }

    /** Returns whether the topic may have batches that no cluster, table or backlog hold needs. Thread-safe. */
    boolean mayEvictFrom(TopicState topic) {
        return evictableEnd(topic) != exhaustedAt.getOrDefault(topic.name(), 0L);
    }

    private long evictableEnd(TopicState topic) {
        return Math.min(
                topic.oldestPending(),
                Math.min(
                        log.followers().firmlyHeldFrom(topic.name()),
                        log.followers().heldFrom(topic.name(), LogFollower.Hold.BACKLOG)));
    }

    /** Shrinks each topic to seven eighths of its limit. Evicting retained batches early avoids refusing a sender. */
    List<DeletedRange> enforceTopicLimits() {
        List<DeletedRange> deleted = new ArrayList<>();
        Settings current = settings.get();
        topicsNearALimit(current).forEach(topic -> {
            TopicSettings limits = current.topic(topic.name());
            long targetBytes = targetBytes(limits);
            long requested =
                    Optional.ofNullable(requestedBytes.remove(topic.name())).orElse(0L);
            if (topic.bytes() + requested > targetBytes) {
                boolean dropUndelivered = limits.dropOldest() && topic.bytes() > limits.maxBytes();
                deleteOldest(topic, topic.bytes() + requested - targetBytes, dropUndelivered, requested == 0)
                        .ifPresent(deleted::add);
            }
        });
        return deleted;
    }

    private static long targetBytes(TopicSettings limits) {
        return limits.maxBytes() - limits.maxBytes() / 8;
    }

    /**
     * Leaves out the topics that are below every limit, so that a round does not match the patterns against them all.
     */
    private Stream<TopicState> topicsNearALimit(Settings current) {
        long lowestTarget = Stream.concat(current.topicPatterns().stream(), current.topics().values().stream())
                .mapToLong(QuotaEnforcer::targetBytes)
                .min()
                .orElse(Long.MAX_VALUE);
        return candidates(current, limits -> limits.maxBytes() < Long.MAX_VALUE)
                .filter(topic -> topic.bytes() > lowestTarget || requestedBytes.containsKey(topic.name()));
    }

    /** Returns about how much {@link #dropOldest} could delete from the topics that pass the filter. */
    long droppableBytes(Predicate<String> filter) {
        return droppableTopics()
                .filter(topic -> filter.test(topic.name()))
                .mapToLong(this::unheldBytes)
                .sum();
    }

    /** Like {@link #droppableBytes}, but includes what tables hold, which they usually release soon. Thread-safe. */
    long droppableBytesIgnoringHolds(Predicate<String> filter) {
        return droppableTopics()
                .filter(topic -> filter.test(topic.name()))
                .mapToLong(TopicState::logBytes)
                .sum();
    }

    /** Takes all of a topic's messages to have the same size, so that no batch has to be read. */
    private long unheldBytes(TopicState topic) {
        long held = Math.max(0, topic.end() - log.followers().firmlyHeldFrom(topic.name()));
        return (long) (topic.logBytes() * Math.max(0, 1 - (double) held / topic.stored()));
    }

    /**
     * Frees this much, from the drop-oldest topics that pass the filter: lower priorities first, and then larger
     * topics.
     */
    List<DeletedRange> dropOldest(long bytes, Predicate<String> filter) {
        List<TopicState> topics = droppableTopics()
                .filter(topic -> filter.test(topic.name()))
                .sorted(Comparator.<TopicState>comparingInt(
                                topic -> settings.get().topic(topic.name()).priority())
                        .thenComparingLong(topic -> -topic.logBytes()))
                .toList();
        List<DeletedRange> deleted = new ArrayList<>();
        long leftBytes = bytes;
        for (int i = 0; i < topics.size() && leftBytes > 0; i++) {
            deleteOldest(topics.get(i), leftBytes, true, false).ifPresent(deleted::add);
            // What the limit of one commit has left over is for the next round, and not for the next topic.
            leftBytes -= unheldBytes(topics.get(i));
        }
        return deleted;
    }

    private Stream<TopicState> droppableTopics() {
        Settings current = settings.get();
        return candidates(current, TopicSettings::dropOldest)
                .filter(topic ->
                        topic.stored() > 0 && current.topic(topic.name()).dropOldest());
    }

    /**
     * Returns the stored topics that may have a setting: all of them if a pattern has it, or else those named in full.
     */
    private Stream<TopicState> candidates(Settings current, Predicate<TopicSettings> hasSetting) {
        return current.topicPatterns().stream().anyMatch(hasSetting)
                ? log.topics().stream()
                : current.topics().keySet().stream().flatMap(name -> Stream.ofNullable(log.topic(name)));
    }

    private Optional<DeletedRange> deleteOldest(
            TopicState topic, long bytes, boolean dropUndelivered, boolean keepNewest) {
        long repairCount = log.repairCount();
        long backlogFrom = log.followers().heldFrom(topic.name(), LogFollower.Hold.BACKLOG);
        long evictableEnd = evictableEnd(topic);
        long limit =
                dropUndelivered ? Math.min(log.followers().firmlyHeldFrom(topic.name()), topic.end()) : evictableEnd;
        List<BatchDeletion> batches = new ArrayList<>();
        Map<String, Long> droppedByCluster = new HashMap<>();
        long[] freedBytes = {0};
        log.readStored(topic, new PositionRange(0, limit), batch -> {
            if (batch.end() > limit || (batch.end() == topic.end() && keepNewest)) {
                return false;
            }
            long undelivered = 0;
            for (Map.Entry<String, LaneState> lane : topic.lanes().entrySet()) {
                long messages = batch.countFor(lane.getKey(), lane.getValue().cursor());
                droppedByCluster.merge(lane.getKey(), messages, Long::sum);
                undelivered += messages;
            }
            boolean isNeeded =
                    undelivered > 0 || batch.end() > backlogFrom || topic.isNeededByReplay(batch.positions());
            batches.add(BatchDeletion.of(batch, !isNeeded));
            freedBytes[0] += batch.chunk().storedBytes();
            return freedBytes[0] < bytes && batches.size() < MAX_BATCHES_PER_COMMIT;
        });
        if (batches.isEmpty()) {
            if (!keepNewest) {
                exhaustedAt.put(topic.name(), evictableEnd);
            }
            return Optional.empty();
        }
        long end = batches.get(batches.size() - 1).end();
        Map<String, List<DroppedRange>> toDrop = rangesToDrop(topic, new PositionRange(0, end), droppedByCluster);
        // The cursors move in a commit of their own first, so that a lane never finds a batch missing ahead of its
        // cursor.
        committer
                .updateUnlessRepaired(repairCount, commit -> Lanes.drop(commit, topic, toDrop))
                .join();
        log.followers().beforeTrim(topic.name(), end);
        committer
                .updateUnlessRepaired(repairCount, commit -> TopicEdits.deleteBatches(commit, topic.name(), batches))
                .join();
        return Optional.of(new DeletedRange(topic.id(), 0, end, freedBytes[0]));
    }

    /** @param counted for each lane, the log's own messages in the range, which spares a plain lane a second read */
    private Map<String, List<DroppedRange>> rangesToDrop(
            TopicState topic, PositionRange range, Map<String, Long> counted) {
        Map<String, List<DroppedRange>> toDrop = new HashMap<>();
        topic.lanes().forEach((cluster, lane) -> {
            long settled = lane.count(LaneCounter.SETTLED);
            toDrop.put(
                    cluster,
                    topic.isPlainLane(cluster)
                            ? List.of(new DroppedRange(range, settled, settled + counted.getOrDefault(cluster, 0L)))
                            : log.lane(topic, cluster).rangesToDrop(range));
        });
        return toDrop;
    }
}
