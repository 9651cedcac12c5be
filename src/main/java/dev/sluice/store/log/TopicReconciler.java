package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.StoreClock.ClockRecord;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.WriteBatch;
import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Corrects the topics' records to match the content of a rebuilt database. A message that was counted but is missing is
 * counted as lost. A message that exists but was not counted, because its topic's record is missing or old, is
 * delivered, possibly a second time.
 */
public final class TopicReconciler {
    private static final byte[] FIRST_KEY = {};
    private static final byte[] PAST_ALL_KEYS = {(byte) 0xFF};

    /** What the scan has found of one topic. */
    private static final class TopicScan {
        final TopicState recorded;
        final TopicState topic;
        final Set<TopicLoss.Kind> lostKinds = EnumSet.noneOf(TopicLoss.Kind.class);
        /** The messages found for each cluster. Only the counters are used. */
        final Map<String, LaneState> lanes = new HashMap<>();

        final long storedBefore;
        long nextPosition;
        /** These two enclose all holes in the part of the log that some lane still needs. */
        long holesFrom = Long.MAX_VALUE;

        long holesTo;

        TopicScan(TopicState recorded) {
            this.recorded = recorded;
            topic = recorded.copy();
            storedBefore = topic.stored;
            // The rebuilt log may have deleted batches again. Those that were purged must stay hidden.
            topic.purgedPositions = topic.discardedPositions();
            topic.stored = topic.delayed = topic.logBytes = topic.delayedBytes = topic.retentionSwept = 0;
        }

        void count(String cluster, LaneCounter counter, long messages) {
            lanes.computeIfAbsent(cluster, unused -> new LaneState(0)).add(counter, messages);
        }

        void advanceTo(long position) {
            long from = Math.max(nextPosition, topic.oldestPending());
            if (from < position) {
                holesFrom = Math.min(holesFrom, from);
                holesTo = position;
            }
        }
    }

    private final TreeMap<Integer, TopicScan> byId = new TreeMap<>();
    private final Map<String, TopicScan> byName = new TreeMap<>();
    private final List<String> losses = new ArrayList<>();
    private final Set<String> topicsWithLosses = new HashSet<>();
    private final Set<Integer> archivedWithBatches = new HashSet<>();
    private long elapsed;
    private long nextDelayNumber;

    private TopicReconciler() {}

    /**
     * Corrects the records, and returns a sentence for each loss.
     *
     * @param recordsAreIntact false if some of the records may be lost or old, so that any topic may have lost anything
     * @param onLoss is given the topics that have lost messages by their names, before the corrected records hide that
     */
    public static List<String> reconcile(
            Database database,
            Collection<TopicState> known,
            boolean recordsAreIntact,
            Consumer<Map<String, TopicLoss>> onLoss) {
        TopicReconciler reconciler = new TopicReconciler();
        try (WriteBatch writes = new WriteBatch(database)) {
            reconciler.count(database, known).forEach(topic -> TopicRecord.write(topic, writes));
            onLoss.accept(reconciler.lossesByTopic(database, recordsAreIntact));
            reconciler.archivedWithBatches.forEach(
                    id -> database.deleteRange(ColumnFamily.LOG, Keys.batch(id, 0), Keys.batch(id + 1, 0)));
            ClockRecord.read(database)
                    .atLeast(reconciler.elapsed, reconciler.nextDelayNumber)
                    .writeTo(writes);
            writes.put(
                    ColumnFamily.DEFAULT,
                    Keys.REPAIR_STAMP,
                    new ByteWriter()
                            .fixed(new SecureRandom().nextLong(), Long.BYTES)
                            .toArray());
            writes.sync();
        }
        return reconciler.losses;
    }

    private Map<String, TopicLoss> lossesByTopic(KeyValueView database, boolean recordsAreIntact) {
        Map<String, TopicLoss> byTopic = new HashMap<>();
        byName.forEach((name, scan) -> {
            if (!recordsAreIntact || topicsWithLosses.contains(name)) {
                Set<TopicLoss.Kind> kinds = recordsAreIntact ? scan.lostKinds : EnumSet.allOf(TopicLoss.Kind.class);
                byTopic.put(name, new TopicLoss(database, scan.recorded, scan.topic, kinds));
            }
        });
        return byTopic;
    }

    /** Returns a sentence for each loss, and changes nothing. */
    public static List<String> check(KeyValueView database) {
        TopicReconciler reconciler = new TopicReconciler();
        reconciler.count(database, List.of());
        return reconciler.losses;
    }

    /** Returns the topics as a repair would leave them, and changes nothing. */
    public static List<TopicState> correctedTopics(KeyValueView database) {
        return new TopicReconciler().count(database, List.of());
    }

    private List<TopicState> count(KeyValueView database, Collection<TopicState> known) {
        TopicRecord.readAll(database).forEach(this::add);
        known.forEach(topic -> add(topic.copy()));
        BitSet archived = ArchivedTopics.ids(database);
        // Damage can bring back the archived record of a topic that is in use again.
        byId.keySet().forEach(archived::clear);
        database.scan(ColumnFamily.LOG, FIRST_KEY, PAST_ALL_KEYS, (key, value) -> {
            int id = (int) new ByteReader(key).fixed(Integer.BYTES);
            if (archived.get(id)) {
                archivedWithBatches.add(id);
            } else {
                countBatch(topic(id, Batch.topicOf(value)), key, value);
            }
            return true;
        });
        database.scan(ColumnFamily.DEAD_LETTERS, FIRST_KEY, PAST_ALL_KEYS, (key, value) -> countDeadLetter(key));
        database.scan(ColumnFamily.SCHEDULE, FIRST_KEY, PAST_ALL_KEYS, this::countDelayed);
        byName.values().forEach(scan -> correct(database, scan));
        return byName.values().stream().map(scan -> scan.topic).toList();
    }

    private TopicScan add(TopicState topic) {
        TopicScan scan = new TopicScan(topic);
        byId.put(topic.id, scan);
        byName.put(topic.name(), scan);
        return scan;
    }

    private TopicScan topic(int id, @Nullable String name) {
        TopicScan scan = byId.get(id);
        return scan != null
                ? scan
                : add(new TopicState(id, name == null || byName.containsKey(name) ? "recovered-" + id : name));
    }

    private void countBatch(TopicScan scan, byte[] key, byte[] value) {
        TopicState topic = scan.topic;
        Batch batch = Batch.decode(topic, key, value);
        scan.advanceTo(batch.first());
        scan.nextPosition = batch.end();
        topic.stored += BatchDeletion.of(batch, false).storedMessages(topic);
        topic.deleted &= topic.stored == 0;
        if (batch.chunk().isVacant() && batch.end() > topic.end) {
            topic.vacantPositions += batch.chunk().count();
        }
        topic.logBytes += batch.chunk().storedBytes();
        for (String cluster : batch.chunk().destinations().counts().keySet()) {
            scan.count(cluster, LaneCounter.QUEUED, batch.countFor(cluster, topic.laneFromStart(cluster).cursor));
        }
        topic.end = Math.max(topic.end, batch.end());
        elapsed = Math.max(elapsed, batch.appendedAt());
    }

    private boolean countDeadLetter(byte[] key) {
        int suffixOffset = key.length - Integer.BYTES - Long.BYTES;
        String cluster = new String(key, 0, suffixOffset - 1, StandardCharsets.UTF_8);
        TopicScan scan = topic((int) new ByteReader(key, suffixOffset, Integer.BYTES).fixed(Integer.BYTES), null);
        long position = Keys.lastNumber(key);
        scan.topic.end = Math.max(scan.topic.end, position + 1);
        LaneState lane = scan.topic.laneFromStart(cluster);
        scan.count(cluster, position < lane.cursor ? LaneCounter.DEAD_LETTERS : LaneCounter.MARKED_DEAD, 1);
        return true;
    }

    private boolean countDelayed(byte[] key, byte[] value) {
        Schedule.Entry entry = Schedule.Entry.decode(key, value);
        TopicScan known = byName.get(entry.topic());
        TopicScan scan = known != null ? known : topic(byId.isEmpty() ? 0 : byId.lastKey() + 1, entry.topic());
        scan.topic.delayed += entry.chunk().count();
        scan.topic.deleted = false;
        scan.topic.delayedBytes += entry.chunk().storedBytes();
        scan.topic.resolvePlaceholder(entry.chunk()).destinations().counts().forEach((cluster, count) -> {
            scan.topic.laneFromStart(cluster);
            scan.count(cluster, LaneCounter.DELAYED, count);
        });
        nextDelayNumber = Math.max(nextDelayNumber, entry.last().number() + 1);
        return true;
    }

    private void correct(KeyValueView view, TopicScan scan) {
        TopicState topic = scan.topic;
        scan.advanceTo(topic.end);
        topic.holesBefore = topic.end;
        long lostPending = 0;
        for (Map.Entry<String, LaneState> each : topic.lanes().entrySet()) {
            LaneState lane = each.getValue();
            LaneState actual = scan.lanes.getOrDefault(each.getKey(), new LaneState(0));
            String forCluster =
                    " for " + (TopicState.isPlaceholder(each.getKey()) ? "a future cluster" : each.getKey());
            long expected = lane.pending();
            long found = topic.isPlainLane(each.getKey())
                    ? actual.pending()
                    : new LaneLog(view, topic, each.getKey()).recount();
            long pending = lane.correct(LaneCounter.QUEUED, found - expected);
            lane.passDropped(topic.end);
            reportLoss(
                    topic,
                    pending,
                    "messages" + forCluster + ", within positions " + scan.holesFrom + " to " + (scan.holesTo - 1));
            reportLoss(topic, lane.correctTo(LaneCounter.DELAYED, actual), "delayed messages" + forCluster);
            if (reportLoss(topic, lane.correctTo(LaneCounter.DEAD_LETTERS, actual), "dead letters" + forCluster)) {
                scan.lostKinds.add(TopicLoss.Kind.DEAD_LETTERS);
            }
            lane.add(
                    LaneCounter.MARKED_DEAD,
                    actual.count(LaneCounter.MARKED_DEAD) - lane.count(LaneCounter.MARKED_DEAD));
            lane.swept = 0;
            lostPending = Math.max(lostPending, pending);
        }
        if (reportLoss(
                topic, scan.storedBefore - topic.stored - lostPending, "or more messages that were kept for readers")) {
            scan.lostKinds.add(TopicLoss.Kind.RETAINED);
        }
        if (topic.delayed < scan.recorded.delayed) {
            topicsWithLosses.add(topic.name());
            scan.lostKinds.add(TopicLoss.Kind.DELAYED);
        }
    }

    private boolean reportLoss(TopicState topic, long lost, String what) {
        if (lost > 0) {
            topicsWithLosses.add(topic.name());
            losses.add("Topic " + topic.name() + " lost " + lost + " " + what + ".");
        }
        return lost > 0;
    }
}
