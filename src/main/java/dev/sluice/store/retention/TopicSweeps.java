package dev.sluice.store.retention;

import dev.sluice.config.Settings;
import dev.sluice.config.TopicSettings;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.BatchDeletion;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.LogFollower;
import dev.sluice.store.log.LogFollowers;
import dev.sluice.store.log.TopicEdits;
import dev.sluice.store.log.TopicLog;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * One round of one topic's sweeps, which find the batches that are no longer needed.
 *
 * <p>A batch is needed by each of its lanes, and by its topic's retention. One sweep runs behind each lane's cursor,
 * and one behind the retention. A sweep reads each batch once, and deletes it if nothing else needs it. So the last
 * sweep to pass a batch deletes it, even if an older batch is still needed by an offline cluster.
 */
final class TopicSweeps {
    private static final int MAX_BATCHES_PER_SWEEP = 10_000;

    /** The name of the retention's sweep. The other sweeps are named after their clusters. */
    private static final String RETENTION = "";

    private final TopicLog log;
    private final Settings settings;
    private final EvictionPolicy eviction;
    private final TopicState topic;
    private final SweepProgress progress;
    private final long now;
    private final long heldFrom;
    private final long evictableFrom;

    /** By the position of the batch's first message. */
    private final TreeMap<Long, BatchDeletion> deletions = new TreeMap<>();

    private RangeSweeps.Result ranges = RangeSweeps.Result.NOTHING;
    private int batchesRead;
    private boolean unfinished;

    TopicSweeps(
            TopicLog log,
            Settings settings,
            EvictionPolicy eviction,
            TopicState topic,
            SweepProgress progress,
            long now) {
        this.log = log;
        this.settings = settings;
        this.eviction = eviction;
        this.topic = topic;
        this.progress = progress;
        this.now = now;
        LogFollowers followers = log.followers();
        this.evictableFrom = followers.heldFrom(topic.name(), LogFollower.Hold.EVICTABLE);
        this.heldFrom = Math.min(
                Math.min(
                        followers.firmlyHeldFrom(topic.name()),
                        followers.heldFrom(topic.name(), LogFollower.Hold.BACKLOG)),
                eviction.isExposed(topic.name())
                        ? topic.end()
                        : Math.min(evictableFrom, progress.temporaryHolds.heldFrom(followers, topic, now)));
    }

    void sweepAll() {
        progress.positions = new HashMap<>(progress.positions);
        progress.forgetEvictableHold();
        if (progress.retainedForMillis == 0 || !isRetained(progress.retainedAppendedAt, progress.retainedForMillis)) {
            progress.retainedForMillis = 0;
            if (hasOnlyBacklogAhead()) {
                progress.positions.put(RETENTION, Math.max(retentionSwept(), Math.min(topic.end(), heldFrom)));
            }
            sweep(RETENTION, topic.retentionSwept(), topic.end(), this::passRetention);
        }
        topic.lanes().forEach((cluster, lane) -> sweep(cluster, lane.swept(), lane.cursor(), batch -> true));
        sweepRanges();
        deletions.values().stream()
                .filter(batch -> !topic.purgedPositions().covers(batch.positions()))
                .forEach(batch -> log.followers().beforeTrim(topic.name(), batch.end()));
        // The immutable map is a quarter of the size, which counts with many topics.
        progress.positions = Map.copyOf(progress.positions);
        progress.sweptState = isSwept() ? topic : null;
    }

    private boolean isSwept() {
        return retentionSwept() >= topic.end()
                && !RangeSweeps.hasWork(topic)
                && topic.lanes().entrySet().stream()
                        .allMatch(lane -> progress.positions.getOrDefault(
                                        lane.getKey(), lane.getValue().swept())
                                >= lane.getValue().cursor());
    }

    /**
     * Returns whether the retention's sweep would neither delete nor stop at anything, because one lane still needs
     * all messages ahead of it, and none is retained. That saves reading a growing backlog.
     */
    private boolean hasOnlyBacklogAhead() {
        long from = retentionSwept();
        return from < topic.end()
                && !RangeSweeps.hasWork(topic)
                && topic.lanes().values().stream()
                        .anyMatch(lane -> lane.cursor() <= from && lane.pending() == topic.end() - lane.cursor())
                && settings.topic(topic.name()).retentionMillis() == 0;
    }

    private void sweepRanges() {
        if (!RangeSweeps.hasWork(topic)) {
            progress.rangeSweeps = null;
            return;
        }
        if (progress.rangeSweeps == null) {
            progress.rangeSweeps = new RangeSweeps(log);
        }
        ranges = progress.rangeSweeps.sweep(topic, heldFrom, batch -> deleteIfUnneeded(batch, false));
        unfinished |= ranges.unfinished();
    }

    /** Returns whether the batch's retention has ended. If it has not, the retention's sweep stops here. */
    private boolean passRetention(Batch batch) {
        if (isRetained(batch.appendedAt(), retentionMillis(batch))) {
            progress.retainedAppendedAt = batch.appendedAt();
            progress.retainedForMillis = retentionMillis(batch);
        }
        return progress.retainedForMillis == 0;
    }

    /** While space is low, the batches under an evictable hold take their turn with the retained ones. */
    private boolean passEvictableHold(Batch batch) {
        boolean isHeld = batch.end() > evictableFrom && !eviction.evicts(topic.name(), batch.appendedAt());
        if (isHeld) {
            progress.stoppedByEvictableHold(batch);
        }
        return !isHeld;
    }

    private void sweep(String name, long savedPosition, long limit, Predicate<Batch> canPass) {
        long from = progress.positions.getOrDefault(name, savedPosition);
        long to = Math.min(limit, heldFrom);
        if (from >= to || (progress.partlyHeld.contains(from) && progress.partlyHeld.contains(to))) {
            return;
        }
        batchesRead = 0;
        progress.positions.put(name, to);
        log.readStored(topic, new PositionRange(from, to), batch -> {
            unfinished |= batchesRead == MAX_BATCHES_PER_SWEEP;
            progress.partlyHeld = batch.end() > to ? batch.positions() : progress.partlyHeld;
            if (batchesRead++ == MAX_BATCHES_PER_SWEEP
                    || batch.end() > to
                    || !passEvictableHold(batch)
                    || !canPass.test(batch)) {
                progress.positions.put(name, Math.min(to, batch.first()));
                return false;
            }
            progress.unsavedBatches++;
            deleteIfUnneeded(batch, name.equals(RETENTION));
            return true;
        });
    }

    private void deleteIfUnneeded(Batch batch, boolean retentionHasEnded) {
        if (topic.purgedPositions().covers(batch.positions())) {
            deletions.put(batch.first(), BatchDeletion.of(batch, false));
            return;
        }
        // A batch that the retention's sweep has passed is never retained again, even if space is no longer low.
        boolean retained = !retentionHasEnded
                && batch.end() > retentionSwept()
                && isRetained(batch.appendedAt(), retentionMillis(batch));
        if (!retained
                && !topic.isNeededByReplay(batch.positions())
                && batch.chunk().destinations().counts().keySet().stream()
                        .allMatch(cluster -> hasPassed(cluster, batch))) {
            boolean evicted = now - batch.appendedAt() < retentionMillis(batch) || batch.end() > evictableFrom;
            if (deletions.put(batch.first(), BatchDeletion.of(batch, evicted)) == null && evicted) {
                eviction.onEvicted(batch.chunk().storedBytes());
            }
        }
    }

    private long retentionSwept() {
        return progress.positions.getOrDefault(RETENTION, topic.retentionSwept());
    }

    private long retentionMillis(Batch batch) {
        // Looked up only here, so that a round does not match the patterns against idle topics.
        TopicSettings topicSettings = settings.topic(topic.name());
        boolean hasLocalMessages = batch.chunk().destinations().local() > 0;
        return Math.max(topicSettings.retentionMillis(), hasLocalMessages ? topicSettings.localRetentionMillis() : 0);
    }

    private boolean hasPassed(String cluster, Batch batch) {
        LaneState lane = topic.lanes().get(cluster);
        return lane != null && lane.isDoneWith(batch.positions());
    }

    private boolean isRetained(long appendedAt, long retentionMillis) {
        return now - appendedAt < retentionMillis && !eviction.evicts(topic.name(), appendedAt);
    }

    /** Returns whether a sweep has stopped at its limit of work. */
    boolean isUnfinished() {
        return unfinished;
    }

    int deletionCount() {
        return deletions.size();
    }

    boolean isWorthSaving() {
        return !deletions.isEmpty() || ranges.changesTopic() || progress.unsavedBatches >= MAX_BATCHES_PER_SWEEP / 10;
    }

    DeletedRange deletedRange() {
        long bytes = deletions.values().stream()
                .mapToLong(BatchDeletion::storedBytes)
                .sum();
        return new DeletedRange(
                topic.id(),
                deletions.firstKey(),
                deletions.lastEntry().getValue().end(),
                bytes);
    }

    void save(Commit commit) {
        TopicEdits.deleteBatches(commit, topic.name(), deletions.values());
        Map<String, Long> byCluster = new HashMap<>(progress.positions);
        byCluster.remove(RETENTION);
        TopicEdits.saveSweeps(commit, topic.name(), retentionSwept(), byCluster);
        TopicEdits.forgetSwept(commit, topic.name(), ranges.leadingPurged(), ranges.sweptReplays());
    }
}
