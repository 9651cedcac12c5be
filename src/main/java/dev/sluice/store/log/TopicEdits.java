package dev.sluice.store.log;

import dev.sluice.store.disk.RefusedException;
import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Replay;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The changes that purge, replay, delete and trim a topic. The first three are each one small write, whatever the number
 * of messages: the caller has counted them beforehand, and the trimmer deletes them afterwards.
 */
public final class TopicEdits {
    /** A topic's record lists its ranges, and is written with each commit to the topic. */
    private static final int MAX_RANGES = 256;

    private TopicEdits() {}

    /** Returns whether counts that were taken from this earlier state of a topic are still right. */
    public static boolean isUnchanged(Commit commit, TopicState seen) {
        TopicState now = Objects.requireNonNull(commit.findTopic(seen.name()));
        return now.removed() == seen.removed()
                && now.replays.equals(seen.replays)
                && TopicState.placeholder(now).equals(TopicState.placeholder(seen));
    }

    /** Returns how many messages {@link Lanes#drop} would drop for each cluster. */
    public static Map<String, Long> countPending(TopicState topic, Map<String, List<DroppedRange>> byCluster) {
        TopicState copy = topic.copy();
        Map<String, Long> pending = new TreeMap<>();
        byCluster.forEach((cluster, ranges) -> ranges.forEach(
                range -> pending.merge(cluster, copy.lane(cluster).drop(range, copy.end), Long::sum)));
        return pending;
    }

    /**
     * Refuses a purge that would add a range to a topic which has too many. One that joins others is always possible.
     */
    public static void checkRoomFor(TopicState topic, PositionRange range) {
        boolean addsTooMany = Stream.concat(
                        Stream.of(topic.purgedPositions),
                        topic.lanes().values().stream().map(LaneState::droppedPositions))
                .anyMatch(set -> set.ranges().size() >= MAX_RANGES
                        && set.ranges().stream().noneMatch(range::touches));
        if (addsTooMany) {
            throw new RefusedException("topic " + topic.name() + " already has " + MAX_RANGES
                    + " purged ranges between its stored messages, which is the limit; purge a range that joins some");
        }
    }

    /**
     * Hides a range from all readers. It must have been dropped for all lanes.
     *
     * @param holes see {@link Removal#holes}
     * @param stored the number of stored messages in the range
     */
    public static void purge(Commit commit, String name, PositionRange range, PositionSet holes, long stored) {
        TopicState topic = commit.topic(name);
        commit.reportRemoval(name, topic.emptyPositions().gapsIn(range), holes, stored);
        topic.purgedPositions = topic.purgedPositions.plus(range);
        topic.stored -= stored;
        topic.purged += stored;
    }

    /**
     * Queues stored messages for a cluster again, behind all that is pending.
     *
     * @param sources ascending ranges without purged positions
     * @param messages the number of messages in them that may go to the cluster
     */
    public static void replay(
            Commit commit,
            String name,
            String cluster,
            List<PositionRange> sources,
            boolean includesUntagged,
            long messages) {
        TopicState topic = commit.topic(name);
        long length = sources.stream().mapToLong(PositionRange::length).sum();
        if (topic.replays.size() + sources.size() > 2 * MAX_RANGES || length > Integer.MAX_VALUE) {
            throw new RefusedException("topic " + name
                    + " has too much to replay at once; replay a shorter range, or wait for the earlier replays");
        }
        List<Replay> replays = new ArrayList<>(topic.replays);
        long next = topic.end;
        for (PositionRange source : sources) {
            replays.add(new Replay(
                    cluster,
                    source,
                    next,
                    includesUntagged,
                    commit.runIdOf(topic),
                    commit.now().elapsed()));
            next += source.length();
        }
        topic.replays = List.copyOf(replays);
        LaneState lane = topic.lane(cluster);
        lane.add(LaneCounter.ACCEPTED, messages);
        lane.add(LaneCounter.REPLAYED, messages);
        lane.enqueue((int) messages, topic.end, next);
        // Without a batch at the new positions, tables and readers would report them as trimmed. It names the lanes
        // that keep older messages in the log, so that it stays as long as those do.
        Map<String, Integer> keptBy = new HashMap<>();
        topic.lanes().forEach((each, state) -> {
            if (state.pending() > 0 && !TopicState.isPlaceholder(each)) {
                keptBy.put(each, 0);
            }
        });
        Chunk vacant = Chunk.vacant((int) length).withDestinations(new Destinations(List.of(), keptBy, 0));
        commit.appendAccepted(name, vacant, commit.now().wall(), new Batch.Origin(0, 0));
    }

    /**
     * Ends the life of a topic that has been purged up to the position. What was sent to it since then belongs to a new
     * topic of the same name.
     */
    public static void delete(Commit commit, String name, long position) {
        TopicState topic = commit.topic(name);
        topic.start = position;
        topic.vacantPositions = topic.purged = topic.evicted = 0;
        topic.deleted = topic.end == position && topic.delayed == 0 && topic.transactionBytes == 0;
    }

    /** Visits the batches from the one that contains the position, including those that this commit appends. */
    public static void read(Commit commit, String name, long position, Predicate<Batch> visitor) {
        Batch.scan(commit.writes(), commit.topicWithWrittenLog(name), position, visitor);
    }

    /**
     * Deletes batches, given in ascending order, except those that a replay has come to need since the caller's
     * decision.
     */
    public static void deleteBatches(Commit commit, String name, Collection<BatchDeletion> batches) {
        TopicState topic = commit.topic(name);
        List<PositionRange> visible = new ArrayList<>();
        for (BatchDeletion batch : batches) {
            if (topic.isNeededByReplay(batch.positions())) {
                continue;
            }
            commit.writes()
                    .deleteAndReclaim(ColumnFamily.LOG, Keys.batch(topic.id, batch.end() - 1), batch.storedBytes());
            topic.stored -= batch.storedMessages(topic);
            topic.logBytes = Math.max(0, topic.logBytes - batch.storedBytes());
            topic.evicted += batch.evicted() ? batch.storedMessages(topic) : 0;
            if (!topic.purgedPositions.covers(batch.positions())) {
                topic.markHolesBefore(batch.end());
            }
            if (batch.isForReaders()) {
                visible.addAll(topic.purgedPositions.gapsIn(batch.positions()));
            }
        }
        commit.reportRemoval(
                name,
                visible,
                PositionSet.EMPTY,
                visible.stream().mapToLong(PositionRange::length).sum());
    }

    /** Forgets purged ranges that lie before all stored batches, and replays whose sources have been swept. */
    public static void forgetSwept(Commit commit, String name, List<PositionRange> purged, List<Replay> replays) {
        TopicState topic = commit.topic(name);
        for (PositionRange range : purged) {
            topic.purgedPositions = topic.purgedPositions.minus(range);
            topic.purgedBefore = Math.max(topic.purgedBefore, range.to());
        }
        replays.forEach(replay -> topic.markHolesBefore(replay.positions().to()));
        topic.replays = topic.replays.stream()
                .filter(replay -> !replays.contains(replay))
                .toList();
    }

    /** Records how far the trimmer has swept a topic: behind its retention, and behind each cluster's cursor. */
    public static void saveSweeps(Commit commit, String name, long retentionSwept, Map<String, Long> sweptByCluster) {
        TopicState topic = commit.topic(name);
        topic.retentionSwept = retentionSwept;
        sweptByCluster.forEach((cluster, position) -> topic.lane(cluster).swept = position);
    }
}
