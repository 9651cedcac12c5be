package dev.sluice.topic;

import dev.sluice.forward.DeadLetterRange;
import dev.sluice.store.LogHoles;
import dev.sluice.store.Store;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.Lanes;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.Schedule;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Removes a topic's messages, for all clusters and readers or for one cluster. All methods block. */
final class Purge {
    /** A table saves its rows within two seconds. One that stands still for this long has no room for them. */
    private static final long FOLLOWER_STALL_NANOS = TimeUnit.SECONDS.toNanos(10);

    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final Store store;
    private final String name;
    private final @Nullable String cluster;
    private final boolean dryRun;

    /** @param cluster null for all clusters and readers */
    Purge(Store store, String name, @Nullable String cluster, boolean dryRun) {
        this.store = store;
        this.name = name;
        this.cluster = cluster;
        this.dryRun = dryRun;
    }

    /** Without a range, the dead letters go too, and unless one cluster is chosen, the delayed messages. */
    Outcome run(Selection selection) {
        boolean isWhole = selection.equals(Selection.ALL);
        // In this order nothing escapes: a delayed message can move to the log, and from there to the dead letters.
        long delayed = isWhole && cluster == null ? purgeDelayed() : 0;
        PositionRange range = selection.resolve(store, topic());
        if (cluster == null && !dryRun && !range.isEmpty()) {
            awaitFirmHolds(range.to());
        }
        Outcome outcome = Edit.run(store, name, dryRun, topic -> count(topic, range));
        return outcome.withOthers(delayed, isWhole ? purgeDeadLetters() : 0);
    }

    private TopicState topic() {
        return Objects.requireNonNull(store.topic(name));
    }

    /** A table must have saved the rows of these messages, because it could not read them again after a crash. */
    private void awaitFirmHolds(long position) {
        long lastHeld = -1;
        long movedAt = System.nanoTime();
        for (long held = store.followers().firmlyHeldFrom(name);
                held < position;
                held = store.followers().firmlyHeldFrom(name)) {
            if (held != lastHeld) {
                lastHeld = held;
                movedAt = System.nanoTime();
            } else if (System.nanoTime() - movedAt > FOLLOWER_STALL_NANOS) {
                return;
            }
            LockSupport.parkNanos(POLL_NANOS);
        }
    }

    private Edit count(TopicState topic, PositionRange range) {
        TopicEdits.checkRoomFor(topic, range);
        Map<String, List<DroppedRange>> toDrop = new HashMap<>();
        for (String lane : topic.lanes().keySet()) {
            if (cluster == null || cluster.equals(lane)) {
                toDrop.put(lane, store.lane(topic, lane).rangesToDrop(range));
            }
        }
        long stored = cluster == null ? storedIn(topic, range) : 0;
        PositionSet holes = stored == 0 || dryRun ? PositionSet.EMPTY : holesAheadOfSubscriptions(topic, range);
        Outcome expected = Outcome.of(store, topic, range, stored, TopicEdits.countPending(topic, toDrop));
        return new Edit(expected, commit -> {
            Map<String, Long> dropped = Lanes.drop(commit, topic, toDrop);
            if (stored > 0) {
                store.followers().beforeTrim(name, range.to());
                TopicEdits.purge(commit, name, range, holes, stored);
            }
            return expected.withPending(dropped);
        });
    }

    private PositionSet holesAheadOfSubscriptions(TopicState topic, PositionRange range) {
        long from = Math.min(
                store.followers().heldFrom(name, LogFollower.Hold.BACKLOG),
                store.followers().heldFrom(name, LogFollower.Hold.EVICTABLE));
        return LogHoles.forReaders(store, topic, range.intersect(new PositionRange(from, topic.end())));
    }

    /** Reads the range or the rest of the log, whichever is shorter. */
    private long storedIn(TopicState topic, PositionRange range) {
        return range.length() < topic.end() / 2
                ? countStored(topic, range)
                : topic.stored()
                        - countStored(topic, new PositionRange(0, range.from()))
                        - countStored(topic, new PositionRange(range.to(), topic.end()));
    }

    private long countStored(TopicState topic, PositionRange range) {
        long[] count = {0};
        store.read(topic, range.from(), batch -> {
            count[0] += batch.chunk().isVacant()
                    ? 0
                    : batch.positions().intersect(range).length();
            return batch.end() < range.to();
        });
        return count[0];
    }

    private long purgeDelayed() {
        if (dryRun || topic().delayed() == 0) {
            return topic().delayed();
        }
        Schedule.PurgeProgress progress =
                store.commit(Schedule.PurgeProgress::begin).join();
        while (progress.next() != null) {
            Schedule.PurgeProgress soFar = progress;
            progress = store.commit(commit -> store.schedule().purge(commit, name, soFar))
                    .join();
        }
        return progress.removed();
    }

    private long purgeDeadLetters() {
        List<DeadLetterRange> ranges =
                DeadLetterRange.select(store, Optional.ofNullable(cluster), Optional.of(name), Optional.empty());
        return dryRun
                ? ranges.stream()
                        .mapToLong(range -> Objects.requireNonNull(
                                        range.topic().lanes().get(range.cluster()))
                                .count(LaneCounter.DEAD_LETTERS))
                        .sum()
                : DeadLetterRange.remove(store, ranges, false).join();
    }
}
