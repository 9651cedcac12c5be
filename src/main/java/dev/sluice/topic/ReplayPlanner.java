package dev.sluice.topic;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Finds and counts the stored messages of a range whose tags allow them to be sent to a cluster.
 *
 * <p>A range without an end includes all that arrives until the replay is committed. Otherwise a key's old value would
 * be sent after its newest one, and would replace it in a compacted topic.
 */
final class ReplayPlanner {
    /** A replay takes a new position for each one in its source, so a longer stretch without messages is left out. */
    private static final long MAX_GAP = 1 << 16;

    /** Each pass reads what has arrived during the one before, so that little is left for the writer's thread. */
    private static final int PASSES = 4;

    private final Store store;
    private final TopicState topic;
    private final PositionRange range;
    private final String cluster;
    private final boolean includesUntagged;
    private final List<PositionRange> sources = new ArrayList<>();
    private long messages;

    /** The position after the last batch that has been counted. */
    private long next;

    private ReplayPlanner(
            Store store, TopicState topic, PositionRange range, String cluster, boolean includesUntagged) {
        this.store = store;
        this.topic = topic;
        this.range = range;
        this.cluster = cluster;
        this.includesUntagged = includesUntagged;
        this.next = range.from();
    }

    /**
     * Counts a replay.
     *
     * @param range may reach beyond the end of the log
     * @param includesUntagged whether the topic's untagged messages go to the cluster under today's settings
     */
    static Edit plan(Store store, TopicState topic, PositionRange range, String cluster, boolean includesUntagged) {
        ReplayPlanner planner = new ReplayPlanner(store, topic, range, cluster, includesUntagged);
        for (int pass = 0; pass < PASSES && planner.next < range.to(); pass++) {
            store.read(Objects.requireNonNull(store.topic(topic.name())), planner.next, planner::addWithMemory);
        }
        Outcome counted = Outcome.of(store, topic, planner.countedRange(), 0, Map.of(cluster, planner.messages));
        return new Edit(counted, commit -> planner.commit(commit, counted));
    }

    private Outcome commit(Commit commit, Outcome counted) {
        if (messages == 0) {
            return counted;
        }
        if (next < range.to()) {
            // The writer must not wait for memory, because those who hold it may be waiting for the writer.
            TopicEdits.read(commit, topic.name(), next, this::add);
        }
        TopicEdits.replay(commit, topic.name(), cluster, sources, includesUntagged, messages);
        return counted.withPending(Map.of(cluster, messages))
                .withEnd(countedRange().to());
    }

    private PositionRange countedRange() {
        return new PositionRange(range.from(), Math.min(next, range.to()));
    }

    private boolean addWithMemory(Batch batch) {
        try {
            MemoryPool.Reservation decompressed =
                    store.memory().reserveForStep(batch.chunk().rawBytes());
            try (decompressed) {
                return add(batch);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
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
        next = batch.end();
        return next < range.to();
    }

    private boolean canBridge(PositionRange gap) {
        return gap.length() <= MAX_GAP && topic.purgedPositions().countIn(gap) == 0;
    }

    private long countAllowed(Batch batch, PositionRange positions) {
        return batch.chunk()
                .boundFor(cluster, includesUntagged)
                .indexesFor(cluster)
                .get((int) (positions.from() - batch.first()), (int) (positions.to() - batch.first()))
                .cardinality();
    }
}
