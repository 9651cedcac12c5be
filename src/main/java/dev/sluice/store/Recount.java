package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Makes the topics' records agree with what a salvaged database holds. What was counted and is not there is lost.
 * What is there and was not counted, since its record is gone or out of date, is delivered, again if need be.
 */
final class Recount {
    private static final byte[] FIRST_KEY = {};
    private static final byte[] PAST_ALL_KEYS = {(byte) 0xFF};

    /** What is found of one topic. */
    private static final class Found {
        final TopicState topic;
        /** For each cluster, only the counts. */
        final Map<String, LaneState> lanes = new HashMap<>();

        final long storedBefore;
        long nextPosition;
        /** Around all holes in the part of the log that some lane still needs. */
        long holesFrom = Long.MAX_VALUE;

        long holesTo;

        Found(TopicState recorded) {
            topic = recorded.copy();
            storedBefore = topic.stored;
            topic.stored = topic.delayed = topic.logBytes = topic.delayedBytes = topic.retentionSwept = 0;
        }

        void count(String cluster, Counter counter, long messages) {
            lanes.computeIfAbsent(cluster, unused -> new LaneState(0)).add(counter, messages);
        }

        void reach(long position) {
            long from = Math.max(nextPosition, topic.oldestPending());
            if (from < position) {
                holesFrom = Math.min(holesFrom, from);
                holesTo = position;
            }
        }
    }

    private final TreeMap<Integer, Found> byId = new TreeMap<>();
    private final Map<String, Found> byName = new TreeMap<>();
    private final List<String> losses = new ArrayList<>();
    private long elapsed;
    private long nextNumber;

    private Recount() {}

    /** Corrects the records, and says in sentences what is missing. */
    static List<String> run(Database database, Collection<TopicState> known) {
        Recount recount = new Recount();
        try (Database.Writes writes = database.new Writes()) {
            recount.count(database, known).forEach(topic -> topic.writeTo(writes));
            Totals totals = Totals.decode(database.get(Family.DEFAULT, Keys.CLOCKS));
            writes.put(
                    Family.DEFAULT,
                    Keys.CLOCKS,
                    totals.atLeast(recount.elapsed, recount.nextNumber).encode());
            writes.put(
                    Family.DEFAULT,
                    Keys.REPAIR_STAMP,
                    new ByteWriter()
                            .fixed(new SecureRandom().nextLong(), Long.BYTES)
                            .toArray());
            writes.sync();
        }
        return recount.losses;
    }

    /** Says in sentences what is missing, and changes nothing. */
    static List<String> check(Database database) {
        Recount recount = new Recount();
        recount.count(database, List.of());
        return recount.losses;
    }

    private List<TopicState> count(Database database, Collection<TopicState> known) {
        TopicState.readAll(database).forEach(this::add);
        known.forEach(this::add);
        database.scan(Family.LOG, FIRST_KEY, PAST_ALL_KEYS, this::batch);
        database.scan(Family.DEAD_LETTERS, FIRST_KEY, PAST_ALL_KEYS, (key, value) -> letter(key));
        database.scan(Family.SCHEDULE, FIRST_KEY, PAST_ALL_KEYS, this::delayed);
        byName.values().forEach(this::settle);
        return byName.values().stream().map(found -> found.topic).toList();
    }

    private Found add(TopicState topic) {
        Found found = new Found(topic);
        byId.put(topic.id, found);
        byName.put(topic.name(), found);
        return found;
    }

    private Found topic(int id, @Nullable String name) {
        Found found = byId.get(id);
        return found != null
                ? found
                : add(new TopicState(id, name == null || byName.containsKey(name) ? "recovered-" + id : name));
    }

    private boolean batch(byte[] key, byte[] value) {
        Found found = topic((int) new ByteReader(key).fixed(Integer.BYTES), Batch.topicOf(value));
        TopicState topic = found.topic;
        Batch batch = Batch.decode(topic, key, value);
        found.reach(batch.first());
        found.nextPosition = batch.end();
        topic.stored += batch.chunk().count();
        topic.logBytes += batch.chunk().storedBytes();
        for (String cluster : batch.chunk().destinations().counts().keySet()) {
            found.count(cluster, Counter.QUEUED, batch.countFor(cluster, topic.laneFromStart(cluster).cursor));
        }
        topic.end = Math.max(topic.end, batch.end());
        elapsed = Math.max(elapsed, batch.appendedAt());
        return true;
    }

    private boolean letter(byte[] key) {
        int place = key.length - Integer.BYTES - Long.BYTES;
        String cluster = new String(key, 0, place - 1, StandardCharsets.UTF_8);
        Found found = topic((int) new ByteReader(key, place, Integer.BYTES).fixed(Integer.BYTES), null);
        long position = Keys.lastNumber(key);
        found.topic.end = Math.max(found.topic.end, position + 1);
        LaneState lane = found.topic.laneFromStart(cluster);
        found.count(cluster, position < lane.cursor ? Counter.DEAD_LETTERS : Counter.CONDEMNED, 1);
        return true;
    }

    private boolean delayed(byte[] key, byte[] value) {
        Schedule.Entry entry = Schedule.Entry.decode(key, value);
        Found known = byName.get(entry.topic());
        Found found = known != null ? known : topic(byId.isEmpty() ? 0 : byId.lastKey() + 1, entry.topic());
        found.topic.delayed += entry.chunk().count();
        found.topic.delayedBytes += entry.chunk().storedBytes();
        found.topic.bound(entry.chunk()).destinations().counts().forEach((cluster, count) -> {
            found.topic.laneFromStart(cluster);
            found.count(cluster, Counter.DELAYED, count);
        });
        nextNumber = Math.max(nextNumber, entry.last().number() + 1);
        return true;
    }

    private void settle(Found found) {
        TopicState topic = found.topic;
        found.reach(topic.end);
        long lostPending = 0;
        for (Map.Entry<String, LaneState> each : topic.lanes().entrySet()) {
            LaneState lane = each.getValue();
            LaneState real = found.lanes.getOrDefault(each.getKey(), new LaneState(0));
            String whose = " for " + (TopicState.isStandIn(each.getKey()) ? "a future cluster" : each.getKey());
            long pending = lane.correct(Counter.QUEUED, real.pending() - lane.pending());
            note(
                    topic,
                    pending,
                    "messages" + whose + ", within positions " + found.holesFrom + " to " + (found.holesTo - 1));
            note(topic, lane.correctTo(Counter.DELAYED, real), "delayed messages" + whose);
            note(topic, lane.correctTo(Counter.DEAD_LETTERS, real), "dead letters" + whose);
            lane.add(Counter.CONDEMNED, real.count(Counter.CONDEMNED) - lane.count(Counter.CONDEMNED));
            lane.swept = 0;
            lostPending = Math.max(lostPending, pending);
        }
        note(topic, found.storedBefore - topic.stored - lostPending, "or more messages that were kept for readers");
    }

    private void note(TopicState topic, long lost, String what) {
        if (lost > 0) {
            losses.add("Topic " + topic.name() + " lost " + lost + " " + what + ".");
        }
    }
}
