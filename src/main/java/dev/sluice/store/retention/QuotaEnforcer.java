package dev.sluice.store.retention;

import dev.sluice.store.Store;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.LaneCounter;
import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.Readers;
import dev.sluice.store.log.TopicState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Takes the oldest batches of a topic that is over its own size, or that has agreed to make way for others. Only with
 * drop-oldest does it take any that a cluster still needs. It runs on the janitor's thread.
 */
final class QuotaEnforcer {
    private static final int MAX_BATCHES = 10_000;

    private record Victim(long end, int count, int bytes, boolean undelivered) {}

    private final Store store;
    private final Readers readers;
    private final Map<String, Long> wantedBytes = new ConcurrentHashMap<>();

    QuotaEnforcer(Store store, Readers readers) {
        this.store = store;
        this.readers = readers;
    }

    /** Notes a request that its topic had no room for. Any thread may call it. */
    void wanted(String topic, long bytes) {
        wantedBytes.merge(topic, bytes, Math::max);
    }

    /** Whether some topic has messages that it would give up. Any thread may call it. */
    boolean hasDroppable() {
        return droppable().findAny().isPresent();
    }

    /** Brings topics back under their own sizes. What is merely retained goes early, so that no sender is refused. */
    List<LogTrimmer.Trimmed> holdTopicsToSize() {
        List<LogTrimmer.Trimmed> trimmed = new ArrayList<>();
        store.settings().topics().forEach((name, rule) -> {
            TopicState topic = store.topic(name);
            long max = rule.maxBytes();
            long wanted = Optional.ofNullable(wantedBytes.remove(name)).orElse(0L);
            if (topic != null && topic.bytes() + wanted > max - max / 8) {
                boolean drop = rule.dropOldest() && topic.bytes() > max;
                shed(topic, topic.bytes() + wanted - (max - max / 8), drop, wanted == 0)
                        .ifPresent(trimmed::add);
            }
        });
        return trimmed;
    }

    /** Makes room in the store, at the cost of the largest drop-oldest topic that can give any. */
    List<LogTrimmer.Trimmed> dropOldest(long bytes) {
        for (TopicState topic : droppable()
                .sorted(Comparator.comparingLong(TopicState::bytes).reversed())
                .toList()) {
            Optional<LogTrimmer.Trimmed> trimmed = shed(topic, bytes, true, false);
            if (trimmed.isPresent()) {
                return List.of(trimmed.get());
            }
        }
        return List.of();
    }

    private Stream<TopicState> droppable() {
        return store.settings().topics().keySet().stream()
                .filter(name -> store.settings().topic(name).dropOldest())
                .flatMap(name -> Stream.ofNullable(store.topic(name)))
                .filter(topic -> topic.stored > 0);
    }

    private Optional<LogTrimmer.Trimmed> shed(
            TopicState topic, long bytes, boolean evenUndelivered, boolean spareNewest) {
        long repairs = store.repairCount();
        long limit = Math.min(store.heldFrom(topic.name()), evenUndelivered ? topic.end : topic.oldestPending());
        List<Victim> victims = new ArrayList<>();
        Map<String, Long> passed = new HashMap<>();
        long[] freed = {0};
        store.read(topic, 0, batch -> {
            if (batch.end() > limit || (batch.end() == topic.end && spareNewest)) {
                return false;
            }
            long undelivered = 0;
            for (Map.Entry<String, LaneState> lane : topic.lanes().entrySet()) {
                long messages = batch.countFor(lane.getKey(), lane.getValue().cursor);
                passed.merge(lane.getKey(), messages, Long::sum);
                undelivered += messages;
            }
            victims.add(
                    new Victim(batch.end(), batch.chunk().count(), batch.chunk().storedBytes(), undelivered > 0));
            freed[0] += batch.chunk().storedBytes();
            return freed[0] < bytes && victims.size() < MAX_BATCHES;
        });
        if (victims.isEmpty()) {
            return Optional.empty();
        }
        long end = victims.get(victims.size() - 1).end;
        // The cursors move first, so that a lane which finds a batch gone can always see why.
        store.updateUnlessRepaired(repairs, commit -> moveCursors(commit, topic, end, passed))
                .join();
        readers.of(topic.name()).forEach(reader -> reader.beforeTrim(end));
        store.updateUnlessRepaired(repairs, commit -> trim(commit, topic, victims))
                .join();
        return Optional.of(new LogTrimmer.Trimmed(topic.id, 0, end, freed[0]));
    }

    private void moveCursors(Commit commit, TopicState topic, long end, Map<String, Long> passed) {
        topic.lanes().forEach((cluster, lane) -> {
            long settled = lane.count(LaneCounter.SETTLED) + passed.getOrDefault(cluster, 0L);
            store.lanes().dropUpTo(commit, cluster, topic.name(), end, settled);
        });
    }

    private static void trim(Commit commit, TopicState topic, List<Victim> victims) {
        victims.forEach(batch -> commit.trim(topic.name(), batch.end, batch.count, batch.bytes, !batch.undelivered));
    }
}
