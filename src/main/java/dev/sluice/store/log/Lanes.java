package dev.sluice.store.log;

import dev.sluice.store.rocks.ColumnFamily;
import java.util.List;
import java.util.function.Function;

/** Changes to lanes, and the notes that are kept for each cluster. */
public final class Lanes {
    /**
     * A stretch of a lane that needs no more sending.
     *
     * @param settled how many messages the lane has settled in all, up to {@code cursor}
     * @param expired how many of the new ones were not sent, since their ttl had run out
     */
    public record Progress(String topic, long cursor, long settled, long expired, long retimed) {}

    private Lanes() {}

    public static void advance(Commit commit, String cluster, Progress progress) {
        TopicState topic = commit.topic(progress.topic);
        LaneState lane = topic.lane(cluster);
        long passed = progress.settled - lane.count(LaneCounter.SETTLED);
        if (passed < 0) {
            // Drop-oldest got there first.
            return;
        }
        if (passed > lane.pending() || progress.cursor > topic.end) {
            throw new IllegalStateException("lane " + cluster + " cannot make " + progress);
        }
        long dead = lane.count(LaneCounter.MARKED_DEAD) == 0
                ? 0
                : DeadLetterStore.positions(commit.writes(), cluster, topic, lane.cursor, progress.cursor)
                        .size();
        long expired = Math.min(progress.expired, passed - dead);
        lane.cursor = Math.max(lane.cursor, progress.cursor);
        lane.add(LaneCounter.SETTLED, passed);
        lane.move(dead, LaneCounter.MARKED_DEAD, LaneCounter.DEAD_LETTERS);
        lane.add(LaneCounter.EXPIRED, expired);
        lane.add(LaneCounter.DELIVERED, passed - dead - expired);
        lane.add(LaneCounter.RETIMED, progress.retimed);
    }

    /** At a start that has clusters: binds the messages that wait for one, and takes forgotten clusters back. */
    public static void configure(
            Commit commit,
            Iterable<TopicState> topics,
            List<String> clusters,
            Function<String, List<String>> defaults) {
        for (TopicState topic : topics) {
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

    /** Drops all that waits for a cluster, and gives the number of messages. Its dead letters go on their own. */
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

    /** Drops what the lane has yet to settle before a position, at which it would have settled so many in all. */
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

    /** Condemned messages that are dropped do not become dead letters. */
    private static void unmarkDeadLetters(Commit commit, String cluster, TopicState topic, long before) {
        LaneState lane = topic.lane(cluster);
        for (long position : DeadLetterStore.positions(commit.writes(), cluster, topic, lane.cursor, before)) {
            commit.writes().delete(ColumnFamily.DEAD_LETTERS, DeadLetterStore.key(cluster, topic, position));
            lane.add(LaneCounter.MARKED_DEAD, -1);
        }
    }
}
