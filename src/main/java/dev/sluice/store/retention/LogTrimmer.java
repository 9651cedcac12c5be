package dev.sluice.store.retention;

import dev.sluice.config.TopicSettings;
import dev.sluice.store.Store;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.LogReader;
import dev.sluice.store.log.Readers;
import dev.sluice.store.log.TopicState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Finds the batches that nothing needs any more, and deletes them. It belongs to the janitor's thread.
 *
 * <p>Each lane, and each topic's retention, holds batches. Behind each holder runs a sweep that looks once at what the
 * holder has let go, and deletes it unless another holder still needs it. So the last to let go deletes a batch, even
 * behind one that a dead cluster still needs.
 */
public final class LogTrimmer {
    public static final long READER_HOLD_MILLIS = 30_000;
    private static final int MAX_BATCHES_A_SWEEP = 10_000;
    private static final String RETENTION = "";

    /** What one round deleted from a topic. */
    record Trimmed(int topicId, long first, long end, long bytes) {}

    private record Doomed(long end, int count, int bytes, boolean shed) {}

    /** How far a topic's sweeps have got. It is saved only along with deletes, or after a long way. */
    private static final class Sweeps {
        final Map<String, Long> positions = new HashMap<>();
        int unsavedBatches;
        /** The batch at which the retention's sweep waits, so that it need not be read again at each round. */
        long waitingAppendedAt;

        long waitingRetention;
        /** Readers may hold what came before this position until this time. */
        long heldEnd;

        long heldUntil;
        long unheldEnd;
    }

    private final Store store;
    private final Readers readers;

    private final Map<String, Sweeps> sweeps = new HashMap<>();
    private boolean unfinished;
    private long repairs;

    LogTrimmer(Store store, Readers readers) {
        this.store = store;
        this.readers = readers;
    }

    /** After a failure the sweeps go back to where they were saved, so that no batch is passed over. */
    void startAfresh() {
        sweeps.clear();
        unfinished = false;
    }

    /** Whether the last round stopped at its limit of work. */
    boolean isUnfinished() {
        return unfinished;
    }

    /** When space is short, the oldest tenth of what is merely retained gives way, and readers hold nothing. */
    List<Trimmed> round(boolean shortOfSpace) {
        long now = store.clock().now().elapsed();
        if (repairs != store.repairCount()) {
            repairs = store.repairCount();
            startAfresh();
        }
        long shedUntil = shortOfSpace ? shedUntil(now) : Long.MIN_VALUE;
        List<Trimmed> trimmed = new ArrayList<>();
        List<Consumer<Commit>> changes = new ArrayList<>();
        unfinished = false;
        for (TopicState topic : store.topics()) {
            Sweep sweep = new Sweep(topic, now, shedUntil, shortOfSpace);
            sweep.run();
            if (!sweep.doomed.isEmpty()) {
                trimmed.add(sweep.summary());
            }
            if (!sweep.doomed.isEmpty() || sweep.progress.unsavedBatches >= MAX_BATCHES_A_SWEEP / 10) {
                sweep.progress.unsavedBatches = 0;
                changes.add(sweep::save);
            }
        }
        changes.stream()
                .map(change -> store.updateUnlessRepaired(repairs, change))
                .toList()
                .forEach(CompletableFuture::join);
        return trimmed;
    }

    private long shedUntil(long now) {
        long oldest = sweeps.values().stream()
                .filter(topic -> topic.waitingRetention > 0)
                .mapToLong(topic -> topic.waitingAppendedAt)
                .min()
                .orElse(Long.MAX_VALUE);
        return oldest == Long.MAX_VALUE ? Long.MIN_VALUE : oldest + (now - oldest) / 10;
    }

    /** One round over one topic. */
    private final class Sweep {
        final TopicState topic;
        final Sweeps progress;
        final TreeMap<Long, Doomed> doomed = new TreeMap<>();
        private final TopicSettings rule;
        private final long now;
        private final long shedUntil;
        private final long limit;
        private int looked;

        Sweep(TopicState topic, long now, long shedUntil, boolean shortOfSpace) {
            this.topic = topic;
            this.progress = sweeps.computeIfAbsent(topic.name(), unused -> new Sweeps());
            this.rule = store.settings().topic(topic.name());
            this.now = now;
            this.shedUntil = shedUntil;
            this.limit = Math.min(store.heldFrom(topic.name()), shortOfSpace ? topic.end : heldFrom());
        }

        private long heldFrom() {
            if (now >= progress.heldUntil) {
                progress.unheldEnd = progress.heldEnd;
                progress.heldEnd = topic.end;
                progress.heldUntil = now + READER_HOLD_MILLIS;
            }
            return readers.of(topic.name()).stream()
                    .mapToLong(reader -> Math.max(reader.position(), passedLongAgo(reader)))
                    .min()
                    .orElse(topic.end);
        }

        private long passedLongAgo(LogReader reader) {
            return now - reader.openedAt() >= READER_HOLD_MILLIS ? progress.unheldEnd : 0;
        }

        void run() {
            if (progress.waitingRetention == 0 || !isRetained(progress.waitingAppendedAt, progress.waitingRetention)) {
                progress.waitingRetention = 0;
                follow(RETENTION, topic.retentionSwept, topic.end, this::retentionLetsGo);
            }
            topic.lanes().forEach((cluster, lane) -> follow(cluster, lane.swept, lane.cursor, batch -> true));
            doomed.values().forEach(batch -> readers.of(topic.name()).forEach(reader -> reader.beforeTrim(batch.end)));
        }

        private boolean retentionLetsGo(Batch batch) {
            if (isRetained(batch.appendedAt(), retentionOf(batch))) {
                progress.waitingAppendedAt = batch.appendedAt();
                progress.waitingRetention = retentionOf(batch);
            }
            return progress.waitingRetention == 0;
        }

        private void follow(String holder, long saved, long holderPosition, Predicate<Batch> letsGo) {
            long from = progress.positions.getOrDefault(holder, saved);
            long to = Math.min(holderPosition, limit);
            if (from >= to) {
                return;
            }
            looked = 0;
            progress.positions.put(holder, to);
            store.read(topic, from, batch -> {
                unfinished |= looked == MAX_BATCHES_A_SWEEP;
                if (looked++ == MAX_BATCHES_A_SWEEP || batch.end() > to || !letsGo.test(batch)) {
                    progress.positions.put(holder, Math.min(to, batch.first()));
                    return false;
                }
                progress.unsavedBatches++;
                judge(batch, holder);
                return true;
            });
        }

        private void judge(Batch batch, String holder) {
            // What the retention has let go stays let go, though space may be plenty again.
            boolean retained = !holder.equals(RETENTION)
                    && batch.end() > progress.positions.getOrDefault(RETENTION, topic.retentionSwept)
                    && isRetained(batch.appendedAt(), retentionOf(batch));
            if (!retained
                    && batch.chunk().destinations().counts().keySet().stream()
                            .allMatch(cluster -> hasPassed(cluster, batch))) {
                boolean shed = now - batch.appendedAt() < retentionOf(batch);
                doomed.put(
                        batch.first(),
                        new Doomed(
                                batch.end(),
                                batch.chunk().count(),
                                batch.chunk().storedBytes(),
                                shed));
            }
        }

        private long retentionOf(Batch batch) {
            return Math.max(
                    rule.retentionMillis(), batch.chunk().destinations().local() > 0 ? rule.localRetentionMillis() : 0);
        }

        private boolean hasPassed(String cluster, Batch batch) {
            LaneState lane = topic.lanes().get(cluster);
            return lane != null && lane.cursor >= batch.end();
        }

        private boolean isRetained(long appendedAt, long millis) {
            return now - appendedAt < millis && appendedAt > shedUntil;
        }

        Trimmed summary() {
            long bytes = doomed.values().stream().mapToLong(Doomed::bytes).sum();
            return new Trimmed(topic.id, doomed.firstKey(), doomed.lastEntry().getValue().end, bytes);
        }

        void save(Commit commit) {
            TopicState state = commit.topic(topic.name());
            doomed.values()
                    .forEach(batch -> commit.trim(topic.name(), batch.end, batch.count, batch.bytes, batch.shed));
            progress.positions.forEach((holder, position) -> {
                if (holder.equals(RETENTION)) {
                    state.retentionSwept = position;
                } else {
                    state.lane(holder).swept = position;
                }
            });
        }
    }
}
