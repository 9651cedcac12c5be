package dev.sluice.store.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.store.log.Batch;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.TopicLoss;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.WriteBatch;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Records which messages have been imported, so that none is imported twice. Consecutive messages share one record, so
 * a whole backlog needs only a few.
 *
 * <p>A repair takes the messages that it has lost out of the records, so that another import restores just those. It
 * notes where they were in the log, so that tables can tell which messages came after them.
 */
public final class ImportLedger {
    /** Stands for the cluster in the keys of the records of lost messages. No cluster can have this name. */
    private static final String LOST = "*";

    private static final int MAX_COUNTED_RECORDS = 1_000;

    /**
     * Messages of one topic that are numbered in the same way.
     *
     * @param cluster for dead letters, their cluster, and otherwise empty
     */
    public record Series(String topic, String cluster, long runId) {
        private Series lost() {
            return new Series(topic, LOST, runId);
        }
    }

    /** The positions from {@code first} (inclusive) to {@code end} (exclusive). */
    public record Range(long first, long end) {}

    private final Database database;

    public ImportLedger(Database database) {
        this.database = database;
    }

    /** Returns the first imported range that ends after the position, or null if there is none. */
    public @Nullable Range next(Series series, long position) {
        ImportRecord next = next(database, series, position);
        return next == null ? null : new Range(next.first(), next.end());
    }

    /** Returns the first record of lost messages that ends after the position, or null if there is none. */
    public @Nullable ImportRecord nextLost(Series series, long position) {
        return series.cluster.isEmpty() ? next(database, series.lost(), position) : null;
    }

    /** Returns a lower bound on the positions of the topic's log that imports have filled, and no repair has lost. */
    public long countInLog(String topic) {
        long[] count = {0};
        int[] recordsLeft = {MAX_COUNTED_RECORDS};
        database.scanPrefix(ColumnFamily.DEFAULT, Keys.of(Keys.IMPORTED, topic), (key, value) -> {
            ImportRecord record = ImportRecord.decode(key, value);
            boolean isInLog = record.due() == null && !seriesOf(key).cluster.equals(LOST);
            count[0] += isInLog ? record.places().length() : 0;
            return --recordsLeft[0] > 0;
        });
        return count[0];
    }

    /** Returns whether any of the range is imported, by this commit or an earlier one. */
    public boolean overlaps(Commit commit, Series series, Range range) {
        ImportRecord next = next(commit.writes(), series, range.first);
        return next != null && next.first() < range.end;
    }

    /** Adds a record that overlaps none, and joins it with the one that it continues. */
    public void add(Commit commit, Series series, ImportRecord record) {
        ImportRecord before = record.first() == 0 ? null : next(commit.writes(), series, record.first() - 1);
        if (before != null && before.isContinuedBy(record)) {
            commit.writes().delete(ColumnFamily.DEFAULT, key(series, before.end()));
            put(
                    commit.writes(),
                    series,
                    new ImportRecord(before.first(), record.end(), before.place(), null, before.clusters()));
        } else {
            put(commit.writes(), series, record);
        }
    }

    /** Records where delayed messages have gone, so that a repair can tell whether it has lost them. */
    public void endDelay(Commit commit, String topic, Batch.Origin first, int count, OptionalLong position) {
        Series series = new Series(topic, "", first.runId());
        long from = first.position();
        ImportRecord record = next(commit.writes(), series, from);
        // A repair may have lost the record.
        if (record != null && record.first() <= from && from + count <= record.end()) {
            long place = record.placeOf(from);
            cutOut(commit.writes(), series, record, List.of(new PositionRange(place, place + count)));
            DelayId due = position.isPresent() ? null : ImportRecord.REMOVED;
            add(commit, series, new ImportRecord(from, from + count, position.orElse(place), due, record.clusters()));
        }
    }

    /** Deletes the records of a topic, so that its messages can be imported again. It blocks. */
    public void forget(String topic) {
        byte[] prefix = Keys.of(Keys.IMPORTED, topic);
        database.deleteRange(ColumnFamily.DEFAULT, prefix, Keys.endOf(prefix));
    }

    /**
     * Takes the messages that a repair has lost out of the records.
     *
     * @param othersAreIntact false if a topic that is not in the map has left no trace
     */
    public void forgetLost(Map<String, TopicLoss> byTopic, boolean othersAreIntact) {
        try (WriteBatch writes = new WriteBatch(database)) {
            database.scanPrefix(ColumnFamily.DEFAULT, Keys.IMPORTED, (key, value) -> {
                Series series = seriesOf(key);
                TopicLoss loss = byTopic.get(series.topic);
                if (loss != null && !series.cluster.equals(LOST)) {
                    forgetLost(writes, series, ImportRecord.decode(key, value), loss);
                } else if (loss == null && !othersAreIntact) {
                    writes.delete(ColumnFamily.DEFAULT, key);
                }
                return true;
            });
            writes.sync();
        }
    }

    private void forgetLost(WriteBatch writes, Series series, ImportRecord record, TopicLoss loss) {
        PositionRange places = record.places();
        DelayId due = record.due();
        List<PositionRange> lost = new ArrayList<>();
        if (due != null) {
            if (!due.equals(ImportRecord.REMOVED)
                    && loss.hasLostDelayed(new DelayId(due.onWallClock(), due.due(), places.from()), places.length())) {
                lost.add(places);
            }
        } else if (!series.cluster.isEmpty()) {
            LongStream.range(places.from(), places.to())
                    .filter(position -> loss.hasLostDeadLetter(series.cluster, position))
                    .forEach(position -> lost.add(new PositionRange(position, position + 1)));
        } else {
            for (TopicLoss.Hole hole : loss.holesIn(places, record.clusters())) {
                lost.add(hole.positions());
                noteLost(writes, series, record.slice(hole.positions(), hole.deliveredTo()));
            }
        }
        if (!lost.isEmpty()) {
            cutOut(writes, series, record, lost);
        }
    }

    private static void cutOut(WriteBatch writes, Series series, ImportRecord record, List<PositionRange> places) {
        writes.delete(ColumnFamily.DEFAULT, key(series, record.end()));
        PositionSet.ofAscending(places)
                .gapsIn(record.places())
                .forEach(kept -> put(writes, series, record.slice(kept, record.clusters())));
    }

    /** A message that is lost for the second time keeps the note of its first place. */
    private void noteLost(WriteBatch writes, Series series, ImportRecord lost) {
        for (long from = lost.first(); from < lost.end(); ) {
            ImportRecord earlier = nextLost(series, from);
            long to = earlier == null ? lost.end() : Math.min(lost.end(), earlier.first());
            if (from < to) {
                put(writes, series.lost(), new ImportRecord(from, to, lost.placeOf(from), null, lost.clusters()));
            }
            from = earlier == null ? lost.end() : earlier.end();
        }
    }

    private static @Nullable ImportRecord next(KeyValueView view, Series series, long position) {
        ImportRecord[] found = new ImportRecord[1];
        view.scan(ColumnFamily.DEFAULT, key(series, position + 1), key(series, Long.MAX_VALUE), (key, value) -> {
            found[0] = ImportRecord.decode(key, value);
            return false;
        });
        return found[0];
    }

    private static void put(WriteBatch writes, Series series, ImportRecord record) {
        writes.put(ColumnFamily.DEFAULT, key(series, record.end()), record.encode());
    }

    private static byte[] key(Series series, long end) {
        return Keys.named(Keys.IMPORTED, series.topic, series.cluster)
                .fixed(series.runId, Long.BYTES)
                .fixed(end, Long.BYTES)
                .toArray();
    }

    private static Series seriesOf(byte[] key) {
        int runIdAt = key.length - 2 * Long.BYTES;
        String names =
                new String(key, Keys.IMPORTED.length, runIdAt - Keys.IMPORTED.length - 1, StandardCharsets.UTF_8);
        int split = names.indexOf('\0');
        return new Series(
                names.substring(0, split),
                names.substring(split + 1),
                new ByteReader(key, runIdAt, Long.BYTES).fixed(Long.BYTES));
    }
}
