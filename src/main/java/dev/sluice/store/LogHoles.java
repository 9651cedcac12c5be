package dev.sluice.store;

import dev.sluice.store.log.Batch;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** Reads a log to find its holes: the positions without a message that the topic's record does not list as empty. */
public final class LogHoles {
    private LogHoles() {}

    /** Returns the holes that a reader finds in the range. It reads nothing from {@link TopicState#holesBefore} on. */
    public static PositionSet forReaders(Store store, TopicState topic, PositionRange range) {
        return find(
                store,
                topic,
                range.intersect(new PositionRange(0, topic.holesBefore())),
                batch -> batch.replayOf() == null);
    }

    /** Returns the holes from the position on that have no batch, not even one that readers skip. */
    public static PositionSet withoutBatches(Store store, TopicState topic, long from) {
        return find(store, topic, new PositionRange(from, topic.end()), batch -> true);
    }

    private static PositionSet find(Store store, TopicState topic, PositionRange range, Predicate<Batch> fills) {
        if (range.isEmpty()) {
            return PositionSet.EMPTY;
        }
        PositionSet empty = topic.emptyPositions();
        List<PositionRange> holes = new ArrayList<>();
        long[] next = {range.from()};
        store.read(topic, range.from(), batch -> {
            if (fills.test(batch)) {
                holes.addAll(empty.gapsIn(new PositionRange(next[0], Math.min(range.to(), batch.first()))));
                next[0] = batch.end();
            }
            return batch.end() < range.to();
        });
        holes.addAll(empty.gapsIn(new PositionRange(next[0], range.to())));
        return PositionSet.ofAscending(holes);
    }
}
