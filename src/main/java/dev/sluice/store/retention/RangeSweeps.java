package dev.sluice.store.retention;

import dev.sluice.store.log.Batch;
import dev.sluice.store.log.TopicLog;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.Replay;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Sweeps the parts of one topic's log that are released out of order, where the sweeps behind the cursors and the
 * retention will not come soon, or have already been: purged ranges, ranges dropped for one cluster, and the sources of
 * replays. The topic's record lists those ranges, so after a restart they are simply swept again.
 */
final class RangeSweeps {
    private static final int MAX_BATCHES_PER_ROUND = 10_000;

    /** What one round has found. */
    record Result(List<PositionRange> emptyPurged, List<Replay> sweptReplays, boolean unfinished) {
        static final Result NOTHING = new Result(List.of(), List.of(), false);

        boolean changesTopic() {
            return !emptyPurged.isEmpty() || !sweptReplays.isEmpty();
        }
    }

    private final TopicLog log;

    /** How far each sweep has got. The key is the value that describes the sweep's range. */
    private Map<Object, Long> positions = Map.of();

    /** For each swept purged range, the topic's count of removed messages when the range still had a batch. */
    private Map<PositionRange, Long> occupiedAt = Map.of();

    private int batchesLeft;

    RangeSweeps(TopicLog log) {
        this.log = log;
    }

    static boolean hasWork(TopicState topic) {
        return !topic.purgedPositions().isEmpty()
                || !topic.lanes().keySet().stream().allMatch(topic::isPlainLane);
    }

    /** Passes each released batch to {@code deleteIfUnneeded}. A follower's hold delays all but the purged ones. */
    Result sweep(TopicState topic, long heldFrom, Consumer<Batch> deleteIfUnneeded) {
        List<PositionRange> emptyPurged = findEmptyPurged(topic);
        List<Replay> sweptReplays = topic.replays().stream()
                .filter(replay -> isSwept(replay, replay.source()))
                .toList();
        Map<Object, Long> reached = new HashMap<>();
        batchesLeft = MAX_BATCHES_PER_ROUND;
        for (PositionRange range : topic.purgedPositions().ranges()) {
            reached.put(range, sweep(topic, range, range, batch -> {
                if (topic.purgedPositions().covers(batch.positions())) {
                    deleteIfUnneeded.accept(batch);
                }
                return true;
            }));
        }
        Predicate<Batch> unlessHeld = batch -> {
            if (batch.end() <= heldFrom) {
                deleteIfUnneeded.accept(batch);
            }
            return batch.end() <= heldFrom;
        };
        topic.lanes()
                .forEach((cluster, lane) -> lane.droppedPositions().ranges().forEach(range -> {
                    Object key = Map.entry(cluster, range);
                    reached.put(key, sweep(topic, key, range, unlessHeld));
                }));
        for (Replay replay : topic.replays()) {
            PositionRange unsent = topic.unsentSource(replay);
            PositionRange sent = unsent.isEmpty()
                    ? replay.source()
                    : new PositionRange(replay.source().from(), unsent.from());
            reached.put(
                    replay,
                    sweep(
                            topic,
                            replay,
                            sent,
                            batch -> (unsent.isEmpty() || batch.end() <= sent.to()) && unlessHeld.test(batch)));
        }
        positions = reached;
        return new Result(emptyPurged, sweptReplays, batchesLeft == 0);
    }

    /** Continues a sweep until the visitor returns false, and returns the position that the sweep has reached. */
    private long sweep(TopicState topic, Object key, PositionRange range, Predicate<Batch> visitor) {
        long from = positions.getOrDefault(key, range.from());
        if (batchesLeft == 0) {
            return from;
        }
        long[] reached = {Math.max(from, range.to())};
        log.readStored(topic, new PositionRange(from, range.to()), batch -> {
            if (batchesLeft == 0 || !visitor.test(batch)) {
                reached[0] = Math.max(from, batch.first());
                return false;
            }
            batchesLeft--;
            return true;
        });
        return reached[0];
    }

    private boolean isSwept(Object key, PositionRange range) {
        return positions.getOrDefault(key, range.from()) >= range.to();
    }

    /** A batch that is only partly purged stays until the rest of it is trimmed, and the range must stay as long. */
    private List<PositionRange> findEmptyPurged(TopicState topic) {
        List<PositionRange> empty = new ArrayList<>();
        Map<PositionRange, Long> occupied = new HashMap<>();
        for (PositionRange range : topic.purgedPositions().ranges()) {
            if (isSwept(range, range)) {
                boolean[] hasBatch = {Objects.equals(occupiedAt.get(range), topic.removed())};
                if (!hasBatch[0]) {
                    log.readStored(topic, range, batch -> {
                        hasBatch[0] = true;
                        return false;
                    });
                }
                if (hasBatch[0]) {
                    occupied.put(range, topic.removed());
                } else {
                    empty.add(range);
                }
            }
        }
        occupiedAt = occupied;
        return empty;
    }
}
