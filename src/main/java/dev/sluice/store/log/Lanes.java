package dev.sluice.store.log;

import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.rocks.ColumnFamily;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** The changes that a commit can make to lanes. */
public final class Lanes {
    /**
     * A new position of a lane's cursor.
     *
     * @param settled the lane's total of settled messages at {@code cursor}
     * @param expired how many of the newly settled messages were not sent, because their ttl had ended
     * @param superseded how many of them were not sent, because a later message has their key
     * @param retimed how many of the newly settled messages were sent with the current time
     */
    public record Progress(String topic, long cursor, long settled, long expired, long superseded, long retimed) {}

    private Lanes() {}

    public static void advance(Commit commit, String cluster, Progress progress) {
        TopicState topic = commit.topic(progress.topic);
        LaneState lane = topic.lane(cluster);
        long newlySettled = progress.settled - lane.count(LaneCounter.SETTLED);
        if (newlySettled < 0) {
            // A purge or drop-oldest has already moved the cursor further.
            return;
        }
        if (progress.settled > lane.count(LaneCounter.QUEUED) || progress.cursor > topic.end) {
            throw new IllegalStateException("lane " + cluster + " cannot make " + progress);
        }
        long dead = lane.count(LaneCounter.MARKED_DEAD) == 0
                ? 0
                : DeadLetterStore.positions(commit.writes(), cluster, topic, lane.cursor, progress.cursor)
                        .size();
        // What was in flight when it was purged has been counted as dropped, although it may have arrived.
        long wasPending = lane.pendingBefore(progress.settled);
        long expired = Math.min(progress.expired, wasPending - dead);
        long superseded = Math.min(progress.superseded, wasPending - dead - expired);
        lane.cursor = Math.max(lane.cursor, progress.cursor);
        lane.add(LaneCounter.SETTLED, newlySettled);
        lane.move(dead, LaneCounter.MARKED_DEAD, LaneCounter.DEAD_LETTERS);
        lane.add(LaneCounter.EXPIRED, expired);
        lane.add(LaneCounter.SUPERSEDED, superseded);
        lane.add(LaneCounter.DELIVERED, wasPending - dead - expired - superseded);
        lane.passDropped(topic.end);
        lane.add(LaneCounter.RETIMED, progress.retimed);
    }

    /**
     * Runs at a start or a reload with configured clusters. Assigns the messages that wait under a placeholder to their
     * clusters, and reactivates forgotten clusters that are configured again.
     */
    public static void configure(Commit commit, List<String> clusters, Function<String, List<String>> defaults) {

        for (TopicState topic : commit.allTopics()) {
            for (String cluster : clusters) {
                LaneState lane = topic.lanes().get(cluster);
                if (lane != null && lane.forgotten) {
                    commit.topic(topic.name()).lane(cluster).forgotten = false;
                }
            }
            if (topic.lanes().containsKey(TopicState.placeholder(topic))) {
                bind(commit, topic.name(), defaults.apply(topic.name()));
            }
        }
    }

    private static void bind(Commit commit, String name, List<String> clusters) {
        TopicState topic = commit.topicWithWrittenLog(name);
        LaneState waiting = topic.lanes().get(TopicState.placeholder(topic));
        // A purge may have taken a cluster's own lane past messages that now join it.
        List<String> overlapping = clusters.stream()
                .filter(cluster -> waiting != null
                        && topic.lanes().containsKey(cluster)
                        && topic.lane(cluster).cursor > waiting.cursor)
                .toList();
        topic.bind(clusters);
        for (String cluster : clusters) {
            if (overlapping.contains(cluster) || (waiting != null && !topic.isPlainLane(cluster))) {
                LaneState lane = topic.lane(cluster);
                long surplus = new LaneLog(commit.writes(), topic, cluster).recount() - lane.pending();
                lane.add(LaneCounter.QUEUED, surplus);
                lane.add(LaneCounter.DROPPED, -surplus);
                lane.passDropped(topic.end);
            }
        }
    }

    /**
     * Drops all messages that wait for a cluster, and returns their number. Dead letters must be removed separately.
     */
    public static long forget(Commit commit, String cluster) {
        long[] dropped = {0};
        commit.forEachTopicWithLane(cluster, topic -> {
            LaneState lane = topic.lane(cluster);
            dropped[0] += lane.pending() + (lane.forgotten ? 0 : lane.count(LaneCounter.DELAYED));
            unmarkDeadLetters(commit, cluster, topic, new PositionRange(0, topic.end));
            lane.dropPending(topic.end);
            lane.forgotten = true;
        });
        return dropped[0];
    }

    /**
     * Drops pending messages, and returns their number for each cluster.
     *
     * @param seen the topic as it was when the ranges were counted
     * @throws RefusedException if the topic has other lanes by now
     */
    public static Map<String, Long> drop(Commit commit, TopicState seen, Map<String, List<DroppedRange>> byCluster) {
        TopicState topic = commit.topic(seen.name());
        if (!TopicState.placeholder(topic).equals(TopicState.placeholder(seen))) {
            throw new RefusedException("the topic's messages were assigned to clusters meanwhile");
        }
        Map<String, Long> dropped = new TreeMap<>();
        byCluster.forEach((cluster, ranges) -> ranges.forEach(range -> {
            unmarkDeadLetters(commit, cluster, topic, range.positions());
            dropped.merge(cluster, topic.lane(cluster).drop(range, topic.end), Long::sum);
        }));
        return dropped;
    }

    /** Drops pending messages that later ones have superseded, and counts them as such. */
    public static void supersede(Commit commit, TopicState seen, String cluster, List<DroppedRange> ranges) {
        long dropped = drop(commit, seen, Map.of(cluster, ranges)).getOrDefault(cluster, 0L);
        commit.topic(seen.name()).lane(cluster).move(dropped, LaneCounter.DROPPED, LaneCounter.SUPERSEDED);
    }

    /** A marked message that is dropped does not become a dead letter. */
    private static void unmarkDeadLetters(Commit commit, String cluster, TopicState topic, PositionRange range) {
        LaneState lane = topic.lane(cluster);
        long from = Math.max(lane.cursor, range.from());
        for (long position : DeadLetterStore.positions(commit.writes(), cluster, topic, from, range.to())) {
            commit.writes().delete(ColumnFamily.DEAD_LETTERS, DeadLetterStore.key(cluster, topic, position));
            lane.add(LaneCounter.MARKED_DEAD, -1);
        }
    }
}
