package dev.sluice.store.log;

import dev.sluice.store.rocks.ColumnFamily;
import java.util.List;
import java.util.function.Function;

/** The changes that a commit can make to lanes. */
public final class Lanes {
    /**
     * A new position of a lane's cursor.
     *
     * @param settled the lane's total of settled messages at {@code cursor}
     * @param expired how many of the newly settled messages were not sent, because their ttl had ended
     * @param retimed how many of the newly settled messages were sent with the current time
     */
    public record Progress(String topic, long cursor, long settled, long expired, long retimed) {}

    private Lanes() {}

    public static void advance(Commit commit, String cluster, Progress progress) {
        TopicState topic = commit.topic(progress.topic);
        LaneState lane = topic.lane(cluster);
        long newlySettled = progress.settled - lane.count(LaneCounter.SETTLED);
        if (newlySettled < 0) {
            // Drop-oldest has already moved the cursor further.
            return;
        }
        if (newlySettled > lane.pending() || progress.cursor > topic.end) {
            throw new IllegalStateException("lane " + cluster + " cannot make " + progress);
        }
        long dead = lane.count(LaneCounter.MARKED_DEAD) == 0
                ? 0
                : DeadLetterStore.positions(commit.writes(), cluster, topic, lane.cursor, progress.cursor)
                        .size();
        long expired = Math.min(progress.expired, newlySettled - dead);
        lane.cursor = Math.max(lane.cursor, progress.cursor);
        lane.add(LaneCounter.SETTLED, newlySettled);
        lane.move(dead, LaneCounter.MARKED_DEAD, LaneCounter.DEAD_LETTERS);
        lane.add(LaneCounter.EXPIRED, expired);
        lane.add(LaneCounter.DELIVERED, newlySettled - dead - expired);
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
                commit.topic(topic.name()).bind(defaults.apply(topic.name()));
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
            unmarkDeadLetters(commit, cluster, topic, topic.end);
            lane.dropPending(topic.end);
            lane.forgotten = true;
        });
        return dropped[0];
    }

    /**
     * Drops a lane's pending messages before a position.
     *
     * @param settled the lane's total of settled messages at that position
     */
    public static void dropUpTo(Commit commit, String cluster, String name, long position, long settled) {
        TopicState topic = commit.topic(name);
        LaneState lane = topic.lanes().get(cluster);
        if (lane != null && lane.cursor < position) {
            unmarkDeadLetters(commit, cluster, topic, position);
            long dropped = settled - lane.count(LaneCounter.SETTLED);
            lane.add(LaneCounter.DROPPED, dropped);
            lane.add(LaneCounter.SETTLED, dropped);
            lane.cursor = position;
        }
    }

    /** A marked message that is dropped does not become a dead letter. */
    private static void unmarkDeadLetters(Commit commit, String cluster, TopicState topic, long before) {
        LaneState lane = topic.lane(cluster);
        for (long position : DeadLetterStore.positions(commit.writes(), cluster, topic, lane.cursor, before)) {
            commit.writes().delete(ColumnFamily.DEAD_LETTERS, DeadLetterStore.key(cluster, topic, position));
            lane.add(LaneCounter.MARKED_DEAD, -1);
        }
    }
}
