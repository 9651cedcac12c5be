package dev.sluice.store.log;

import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The delayed messages, stored in order of their due times. Only the {@link ScheduleHeads} are in memory. */
public final class Schedule {
    private static final long RELEASE_BYTES = 512 << 10;
    private static final int ENTRY_WEIGHT = 256;

    /** Is told when imported messages leave the schedule, within that commit. */
    public interface ImportListener {
        /** The position is that of the first one in the log, or empty if they were cancelled or purged. */
        void onLeave(Commit commit, String topic, Batch.Origin first, int count, OptionalLong position);
    }

    /**
     * Messages of one request that have the same due time. The id of the last one is the entry's key.
     *
     * @param importedAs if the messages were imported, the id of the first in the export. The others' are consecutive.
     */
    public record Entry(DelayId last, String topic, long acceptedAt, Chunk chunk, Batch.@Nullable Origin importedAs) {
        private Batch.@Nullable Origin importedAs(int index) {
            return importedAs == null ? null : new Batch.Origin(importedAs.runId(), importedAs.position() + index);
        }

        public DelayId first() {
            return last.plus(1L - chunk.count());
        }

        public List<StoredMessage> messages() {
            return chunk.messages(0, 0, acceptedAt);
        }

        private byte[] encode() {
            ByteWriter out =
                    new ByteWriter(chunk.storedBytes() + 64).text(topic).varint(acceptedAt);
            chunk.write(out);
            if (importedAs != null) {
                out.fixed(importedAs.runId(), Long.BYTES).varint(importedAs.position());
            }
            return out.toArray();
        }

        static Entry decode(byte[] key, byte[] value) {
            ByteReader in = new ByteReader(value);
            return new Entry(
                    DelayId.read(new ByteReader(key)),
                    in.text(),
                    in.varint(),
                    Chunk.read(in),
                    in.hasMore() ? new Batch.Origin(in.fixed(Long.BYTES), in.varint()) : null);
        }
    }

    private final Database database;
    private final TopicLog log;
    private final ImportListener importListener;

    private final List<BiConsumer<Commit, Entry>> releaseListeners;

    public Schedule(
            Database database,
            TopicLog log,
            List<BiConsumer<Commit, Entry>> releaseListeners,
            ImportListener importListener) {
        this.importListener = importListener;
        this.releaseListeners = releaseListeners;
        this.database = database;
        this.log = log;
    }

    /** Returns the heads as of the last commit. Copy them before you pass them to {@link #walk}. */
    public ScheduleHeads heads() {
        return log.scheduleHeads();
    }

    /** Stores newly accepted messages until they are due, and returns the id of the first. */
    public DelayId add(Commit commit, String topic, boolean onWallClock, long due, Chunk chunk) {
        return add(commit, topic, onWallClock, due, chunk, null);
    }

    /** The same for messages that may be imported. See {@link Entry#importedAs}. */
    public DelayId add(
            Commit commit,
            String topic,
            boolean onWallClock,
            long due,
            Chunk chunk,
            Batch.@Nullable Origin importedAs) {
        DelayId first = new DelayId(onWallClock, due, commit.takeDelayNumbers(chunk.count()));
        put(
                commit,
                new Entry(first.plus(chunk.count() - 1L), topic, commit.now().wall(), chunk, importedAs));
        TopicState state = commit.topic(topic);
        state.delayed += chunk.count();
        state.deleted = false;
        chunk.destinations().counts().forEach((cluster, count) -> {
            state.lane(cluster).add(LaneCounter.ACCEPTED, count);
            state.lane(cluster).add(LaneCounter.DELAYED, count);
        });
        return first;
    }

    /**
     * Moves a bounded number of due messages to their logs, in order of their due times. Stops at an entry of more than
     * this size, and returns its size. Otherwise returns 0.
     */
    public int releaseUpTo(Commit commit, int maxEntryBytes) {
        List<Entry> due = new ArrayList<>();
        long[] bytes = {0};
        int[] oversize = {0};
        walk(commit.writes(), commit.scheduleHeads(), commit.now(), entry -> {
            if (bytes[0] >= RELEASE_BYTES || entry.last.millisLeft(commit.now()) > 0) {
                return false;
            }
            if (entry.chunk.storedBytes() > maxEntryBytes) {
                oversize[0] = entry.chunk.storedBytes();
                return false;
            }
            bytes[0] += entry.chunk.rawBytes() + ENTRY_WEIGHT;
            return due.add(entry);
        });
        for (Entry entry : due) {
            TopicState topic = commit.topic(entry.topic);
            Chunk chunk = topic.resolvePlaceholder(entry.chunk);
            remove(commit, entry);
            topic.delayed -= chunk.count();
            chunk.destinations()
                    .counts()
                    .forEach((cluster, count) -> topic.lane(cluster).add(LaneCounter.DELAYED, -count));
            long position = commit.appendAccepted(entry.topic, chunk, entry.acceptedAt, null);
            reportLeft(commit, entry, 0, chunk.count(), OptionalLong.of(position));
            releaseListeners.forEach(listener -> listener.accept(commit, entry));
        }
        return oversize[0];
    }

    /**
     * Removes a delayed message, and returns whether it was still in the schedule. {@code checkTopic} may throw to keep
     * it.
     */
    public boolean cancel(Commit commit, DelayId id, Consumer<String> checkTopic) {
        Entry entry = entryOf(commit.writes(), id);
        if (entry == null) {
            return false;
        }
        checkTopic.accept(entry.topic);
        TopicState topic = commit.topic(entry.topic);
        Destinations destinations = topic.resolvePlaceholder(entry.chunk).destinations();
        List<StoredMessage> messages = entry.messages();
        int index = (int) (id.number() - entry.first().number());
        remove(commit, entry);
        putRemainder(commit, entry, destinations, messages.subList(0, index), 0);
        putRemainder(commit, entry, destinations, messages.subList(index + 1, messages.size()), index + 1);
        reportLeft(commit, entry, index, 1, OptionalLong.empty());
        topic.delayed--;
        destinations.counts().keySet().stream()
                .filter(cluster -> destinations.includes(messages.get(index), cluster))
                .forEach(cluster -> topic.lane(cluster).move(1, LaneCounter.DELAYED, LaneCounter.CANCELLED));
        return true;
    }

    /**
     * How far a purge has got.
     *
     * @param next where it continues, or null if it is done
     * @param beforeNumber the number of the first message that was accepted after the purge began
     */
    public record PurgeProgress(@Nullable DelayId next, long beforeNumber, long removed) {
        public static PurgeProgress begin(Commit commit) {
            return new PurgeProgress(new DelayId(true, 0, 0), commit.takeDelayNumbers(0), 0);
        }
    }

    /** Looks through a bounded part of the schedule, and drops the topic's messages in it. */
    public PurgeProgress purge(Commit commit, String name, PurgeProgress progress) {
        List<Entry> found = new ArrayList<>();
        DelayId[] next = {null};
        long[] bytes = {0};
        byte[] from = Objects.requireNonNull(progress.next).key();
        commit.writes().scan(ColumnFamily.SCHEDULE, from, endOfClock(false), (key, value) -> {
            Entry entry = Entry.decode(key, value);
            if (entry.topic.equals(name) && entry.last.number() < progress.beforeNumber) {
                found.add(entry);
            }
            bytes[0] += value.length + ENTRY_WEIGHT;
            next[0] = bytes[0] < RELEASE_BYTES ? null : entry.last.plus(1);
            return next[0] == null;
        });
        long removed = 0;
        for (Entry entry : found) {
            TopicState topic = commit.topic(name);
            remove(commit, entry);
            reportLeft(commit, entry, 0, entry.chunk.count(), OptionalLong.empty());
            topic.delayed -= entry.chunk.count();
            topic.purged += entry.chunk.count();
            topic.resolvePlaceholder(entry.chunk)
                    .destinations()
                    .counts()
                    .forEach((cluster, count) ->
                            topic.lane(cluster).move(count, LaneCounter.DELAYED, LaneCounter.DROPPED));
            removed += entry.chunk.count();
        }
        boolean hasMore = Objects.requireNonNull(commit.findTopic(name)).delayed > 0;
        return new PurgeProgress(hasMore ? next[0] : null, progress.beforeNumber, progress.removed + removed);
    }

    /** Returns the entry that holds a delayed message, or null if the message is not in the schedule. */
    public @Nullable Entry entryOf(DelayId id) {
        return entryOf(database, id);
    }

    private static @Nullable Entry entryOf(KeyValueView view, DelayId id) {
        Entry entry = firstFrom(view, id, new DelayId(id.onWallClock(), id.due() + 1, 0).key());
        return entry == null || entry.first().number() > id.number() ? null : entry;
    }

    private void putRemainder(
            Commit commit, Entry entry, Destinations destinations, List<StoredMessage> part, int index) {
        if (!part.isEmpty()) {
            ChunkBuilder chunk = new ChunkBuilder(
                    destinations.defaults(), destinations.counts()::containsKey, entry.chunk.rawBytes());
            part.forEach(chunk::add);
            DelayId last = entry.first().plus(index + part.size() - 1L);
            put(commit, new Entry(last, entry.topic, entry.acceptedAt, chunk.take(), entry.importedAs(index)));
        }
    }

    private void reportLeft(Commit commit, Entry entry, int index, int count, OptionalLong position) {
        Batch.Origin first = entry.importedAs(index);
        if (first != null) {
            importListener.onLeave(commit, entry.topic, first, count, position);
        }
    }

    private static void remove(Commit commit, Entry entry) {
        commit.writes().deleteAndReclaim(ColumnFamily.SCHEDULE, entry.last.key(), entry.chunk.storedBytes());
        TopicState topic = commit.topic(entry.topic);
        topic.delayedBytes = Math.max(0, topic.delayedBytes - entry.chunk.storedBytes());
    }

    private void put(Commit commit, Entry entry) {
        commit.topic(entry.topic).delayedBytes += entry.chunk.storedBytes();
        commit.writes().put(ColumnFamily.SCHEDULE, entry.last.key(), entry.encode());
        if (DelayId.ON_ONE_CLOCK.compare(entry.last, commit.scheduleHeads().of(entry.last.onWallClock())) < 0) {
            commit.scheduleHeads().set(entry.last);
        }
    }

    /**
     * Visits entries in order of their due times, and moves {@code from} past each one for which the visitor returns
     * true.
     */
    public void walk(ScheduleHeads from, StoreClock.Reading now, Predicate<Entry> visitor) {
        walk(database, from, now, visitor);
    }

    /** Visits all entries of a store that no agent is running on. */
    public static void forEach(KeyValueView view, Consumer<Entry> visitor) {
        walk(view, new ScheduleHeads(), new StoreClock.Reading(0, 0, 0), entry -> {
            visitor.accept(entry);
            return true;
        });
    }

    private static void walk(KeyValueView view, ScheduleHeads from, StoreClock.Reading now, Predicate<Entry> visitor) {
        Comparator<DelayId> dueOrder =
                Comparator.<DelayId>comparingLong(id -> id.millisLeft(now)).thenComparingLong(DelayId::number);
        for (boolean onWallClock : new boolean[] {true, false}) {
            Entry head = firstFrom(view, from.of(onWallClock), endOfClock(onWallClock));
            if (head == null) {
                from.setEmpty(onWallClock);
            } else {
                from.set(head.last);
            }
        }
        boolean[] proceed = {true};
        while (proceed[0] && !from.isEmpty()) {
            // Merges the two clocks: scan the one whose head is due first, until the other one's head is earlier.
            boolean onWallClock =
                    from.isEmpty(false) || (!from.isEmpty(true) && dueOrder.compare(from.of(true), from.of(false)) < 0);
            byte[] start = from.of(onWallClock).key();
            from.setEmpty(onWallClock);
            view.scan(ColumnFamily.SCHEDULE, start, endOfClock(onWallClock), (key, value) -> {
                Entry entry = Entry.decode(key, value);
                boolean isEarliest = dueOrder.compare(entry.last, from.of(!onWallClock)) < 0;
                proceed[0] = !isEarliest || visitor.test(entry);
                if (!isEarliest || !proceed[0]) {
                    from.set(entry.last);
                }
                return isEarliest && proceed[0];
            });
        }
    }

    private static @Nullable Entry firstFrom(KeyValueView view, DelayId from, byte[] to) {
        List<Entry> found = new ArrayList<>();
        view.scan(ColumnFamily.SCHEDULE, from.key(), to, (key, value) -> !found.add(Entry.decode(key, value)));
        return found.isEmpty() ? null : found.get(0);
    }

    private static byte[] endOfClock(boolean onWallClock) {
        return new DelayId(onWallClock, Long.MAX_VALUE, 0).key();
    }
}
