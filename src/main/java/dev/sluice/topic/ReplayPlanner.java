package dev.sluice.topic;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Finds and counts the stored messages of a range whose tags allow them to be sent to a cluster. */
final class ReplayPlanner {
    /** A replay takes a new position for each one in its source, so a longer stretch without messages is left out. */
    private static final long MAX_GAP = 1 << 16;

    private final Store store;
    private final TopicState topic;
    private final PositionRange range;
    private final String cluster;
    private final boolean includesUntagged;
    private final List<PositionRange> sources = new ArrayList<>();
    private long messages;

    private ReplayPlanner(
            Store store, TopicState topic, PositionRange range, String cluster, boolean includesUntagged) {
        this.store = store;
        this.topic = topic;
        this.range = range;
        this.cluster = cluster;
        this.includesUntagged = includesUntagged;
    }

    /** @param includesUntagged whether the topic's untagged messages go to the cluster under today's settings */
    static Edit plan(Store store, TopicState topic, PositionRange range, String cluster, boolean includesUntagged) {
        ReplayPlanner planner = new ReplayPlanner(store, topic, range, cluster, includesUntagged);
        store.read(topic, range.from(), planner::add);
        Outcome outcome = Outcome.of(store, topic, range, 0, Map.of(cluster, planner.messages));
        return new Edit(outcome, commit -> {
            if (planner.messages > 0) {
                TopicEdits.replay(commit, topic.name(), cluster, planner.sources, includesUntagged, planner.messages);
            }
            return outcome;
        });
    }

    private boolean add(Batch batch) {
        PositionRange positions = batch.positions().intersect(range);
        long allowed = batch.replayOf() != null || positions.isEmpty() ? 0 : countAllowed(batch, positions);
        if (allowed > 0) {
            messages += allowed;
            PositionRange last = sources.isEmpty() ? null : sources.get(sources.size() - 1);
            if (last != null && canBridge(new PositionRange(last.to(), positions.from()))) {
                sources.set(sources.size() - 1, new PositionRange(last.from(), positions.to()));
            } else {
                sources.add(positions);
            }
        }
        return batch.end() < range.to();
    }

    private boolean canBridge(PositionRange gap) {
        return gap.length() <= MAX_GAP && topic.purgedPositions().countIn(gap) == 0;
    }

    private long countAllowed(Batch batch, PositionRange positions) {
        try {
            MemoryPool.Reservation decompressed =
                    store.memory().reserveForStep(batch.chunk().rawBytes());
            try (decompressed) {
                return batch.chunk()
                        .boundFor(cluster, includesUntagged)
                        .indexesFor(cluster)
                        .get((int) (positions.from() - batch.first()), (int) (positions.to() - batch.first()))
                        .cardinality();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }
}
