package dev.sluice.store.log;

import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Replay;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/** The changes that the log's cleaner makes within a commit. */
public final class RetentionEdits {
    private RetentionEdits() {}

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
