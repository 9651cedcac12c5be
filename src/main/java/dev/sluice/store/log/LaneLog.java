package dev.sluice.store.log;

import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.log.range.Replay;
import dev.sluice.store.rocks.KeyValueView;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/** A topic's log as one lane sees it: without the ranges that were dropped for it, and with its replays filled in. */
public final class LaneLog {
    private final KeyValueView view;
    private final TopicState topic;
    private final String cluster;
    private final LaneState lane;

    /** The topic must have a lane to the cluster. */
    public LaneLog(KeyValueView view, TopicState topic, String cluster) {
        this.view = view;
        this.topic = topic;
        this.cluster = cluster;
        this.lane = Objects.requireNonNull(topic.lanes().get(cluster));
    }

    /** Visits the batches that have positions in the range, until the visitor returns false. */
    public void read(long from, long to, Predicate<Batch> visitor) {
        List<Replay> replays = topic.replaysTo(cluster);
        PositionRange wanted = new PositionRange(from, to);
        for (PositionRange part : lane.droppedPositions().gapsIn(new PositionRange(0, topic.end))) {
            long next = part.from();
            for (Replay replay : replays) {
                PositionRange replayed = replay.positions().intersect(part);
                if (!replayed.isEmpty()) {
                    if (!Batch.scanPart(view, topic, new PositionRange(next, replayed.from()), wanted, visitor)
                            || !readReplay(replay, replayed, wanted, visitor)) {
                        return;
                    }
                    next = replayed.to();
                }
            }
            if (!Batch.scanPart(view, topic, new PositionRange(next, part.to()), wanted, visitor)) {
                return;
            }
        }
    }

    private boolean readReplay(Replay replay, PositionRange part, PositionRange wanted, Predicate<Batch> visitor) {
        long back = -replay.distance();
        return Batch.scanPart(
                view, topic, part.shift(back), wanted.shift(back), original -> visitor.test(original.asPartOf(replay)));
    }

    /**
     * Returns what the lane must skip so that it sends none of the messages in the range, not even in a replay. It
     * reads the log in order to count them.
     */
    public List<DroppedRange> rangesToDrop(PositionRange range) {
        if (lane.pending() == 0) {
            return List.of();
        }
        PositionSet positions = PositionSet.EMPTY.plus(range);
        List<Replay> replays = topic.replaysTo(cluster);
        for (Replay replay : replays) {
            positions = positions.minus(replay.positions());
        }
        for (Replay replay : replays) {
            positions = positions.plus(replay.positionsOf(range));
        }
        List<DroppedRange> toDrop = new ArrayList<>();
        Mark known = new Mark(lane.cursor, lane.count(LaneCounter.SETTLED));
        for (PositionRange each : positions.ranges()) {
            Mark first = advance(known, each.from());
            known = advance(first, each.to());
            toDrop.add(new DroppedRange(each, first.ordinal, known.ordinal));
        }
        return toDrop;
    }

    /** A position, and the number of the lane's messages before it. */
    private record Mark(long position, long ordinal) {}

    /**
     * Counts from the nearest position whose ordinal is known. A position in a dropped range yields that range's end.
     */
    private Mark advance(Mark start, long position) {
        Mark before = start;
        Mark after = new Mark(topic.end, lane.count(LaneCounter.QUEUED));
        for (DroppedRange dropped : lane.dropped) {
            if (dropped.positions().from() > position) {
                after = new Mark(dropped.positions().from(), dropped.firstOrdinal());
                break;
            }
            if (dropped.positions().to() > before.position) {
                before = new Mark(dropped.positions().to(), dropped.endOrdinal());
            }
        }
        if (position <= before.position) {
            return before;
        }
        return new Mark(
                position,
                position - before.position < after.position - position
                        ? before.ordinal + count(before.position, position)
                        : after.ordinal - count(position, after.position));
    }

    /**
     * Counts the pending messages in the log, and corrects the ordinals of the dropped ranges to match. It is for a
     * lane whose content has changed, through a repair or a merge. The topic must be the caller's own copy.
     */
    long recount() {
        List<DroppedRange> corrected = new ArrayList<>();
        long position = lane.cursor;
        long ordinal = lane.count(LaneCounter.SETTLED);
        long pending = 0;
        for (DroppedRange dropped : lane.dropped) {
            long before = count(position, dropped.positions().from());
            corrected.add(new DroppedRange(dropped.positions(), ordinal + before, ordinal + before + dropped.count()));
            pending += before;
            ordinal += before + dropped.count();
            position = dropped.positions().to();
        }
        lane.dropped = List.copyOf(corrected);
        return pending + count(position, topic.end);
    }

    private long count(long from, long to) {
        long[] count = {0};
        read(from, to, batch -> {
            count[0] += batch.countFor(cluster, from) - batch.countFor(cluster, to);
            return true;
        });
        return count[0];
    }
}
