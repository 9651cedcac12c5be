package dev.sluice.store.log;

import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.KeyValueView;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/** Tells which of the messages that a repaired topic lacks were lost, as opposed to trimmed, released or removed. */
public final class TopicLoss {
    /** What a topic's counters show to be missing, besides pending messages. */
    enum Kind {
        RETAINED,
        DELAYED,
        DEAD_LETTERS
    }

    /**
     * Lost positions of the log.
     *
     * @param deliveredTo the clusters that no longer needed them
     */
    public record Hole(PositionRange positions, List<String> deliveredTo) {}

    private final KeyValueView database;
    private final TopicState recorded;
    private final TopicState corrected;
    private final Set<Kind> kinds;

    TopicLoss(KeyValueView database, TopicState recorded, TopicState corrected, Set<Kind> kinds) {
        this.database = database;
        this.recorded = recorded;
        this.corrected = corrected;
        this.kinds = kinds;
    }

    /** Returns the lost parts of a range whose batches were all bound for these destinations. */
    public List<Hole> holesIn(PositionRange range, List<String> destinations) {
        List<String> clusters = destinations.stream()
                .flatMap(destination -> recorded.resolvePlaceholder(destination).stream())
                .toList();
        List<Hole> holes = new ArrayList<>();
        for (PositionRange part : splitAtCursors(missingIn(range), clusters)) {
            List<String> deliveredTo =
                    clusters.stream().filter(cluster -> isDone(cluster, part)).toList();
            boolean wasRetained = kinds.contains(Kind.RETAINED) && part.from() >= recorded.retentionSwept;
            if (wasRetained || deliveredTo.size() < clusters.size()) {
                holes.add(new Hole(part, deliveredTo));
            }
        }
        return holes;
    }

    private List<PositionRange> missingIn(PositionRange range) {
        List<PositionRange> stored = new ArrayList<>();
        Batch.scanStored(database, corrected, range, batch -> stored.add(batch.positions()));
        return PositionSet.ofAscending(stored).gapsIn(range).stream()
                .flatMap(gap -> recorded.discardedPositions().gapsIn(gap).stream())
                .toList();
    }

    /** A gap may consist of trimmed batches and lost ones. */
    private List<PositionRange> splitAtCursors(List<PositionRange> gaps, List<String> clusters) {
        NavigableSet<Long> cuts = new TreeSet<>(Set.of(recorded.retentionSwept));
        clusters.stream().map(recorded.lanes::get).filter(Objects::nonNull).forEach(lane -> {
            cuts.add(lane.cursor);
            lane.dropped.forEach(dropped -> Collections.addAll(
                    cuts, dropped.positions().from(), dropped.positions().to()));
        });
        List<PositionRange> parts = new ArrayList<>();
        for (PositionRange gap : gaps) {
            long from = gap.from();
            for (long cut : cuts.subSet(from, false, gap.to(), false)) {
                parts.add(new PositionRange(from, cut));
                from = cut;
            }
            parts.add(new PositionRange(from, gap.to()));
        }
        return parts;
    }

    private boolean isDone(String cluster, PositionRange range) {
        LaneState lane = recorded.lanes.get(cluster);
        return lane != null && range.to() <= recorded.end && lane.isDoneWith(range);
    }

    public boolean hasLostDeadLetter(String cluster, long position) {
        return kinds.contains(Kind.DEAD_LETTERS)
                && database.get(ColumnFamily.DEAD_LETTERS, DeadLetterStore.key(cluster, corrected, position)) == null;
    }

    /** Returns whether all these consecutive delayed messages, which had not left the schedule, are lost. */
    public boolean hasLostDelayed(DelayId first, long count) {
        if (!kinds.contains(Kind.DELAYED)) {
            return false;
        }
        boolean[] isLost = {true};
        byte[] end = new DelayId(first.onWallClock(), first.due() + 1, 0).key();
        database.scan(ColumnFamily.SCHEDULE, first.key(), end, (key, value) -> {
            isLost[0] = Schedule.Entry.decode(key, value).first().number() >= first.number() + count;
            return false;
        });
        return isLost[0];
    }
}
