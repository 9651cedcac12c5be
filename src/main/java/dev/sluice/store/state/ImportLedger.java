package dev.sluice.store.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import org.jspecify.annotations.Nullable;

/**
 * Records which messages have been imported, so that none is imported twice. Consecutive messages share one record, so
 * a whole backlog needs only a few.
 *
 * <p>A repair deletes the records of each topic that may have lost messages, so that another import brings those back.
 */
public final class ImportLedger {
    /**
     * Messages of one topic that are numbered in the same way.
     *
     * @param cluster for dead letters, their cluster, and otherwise empty
     */
    public record Series(String topic, String cluster, long runId) {}

    /** The positions from {@code first} (inclusive) to {@code end} (exclusive). */
    public record Range(long first, long end) {}

    private final Database database;

    public ImportLedger(Database database) {
        this.database = database;
    }

    /** Returns the first imported range that ends after the position, or null if there is none. */
    public @Nullable Range next(Series series, long position) {
        return next(database, series, position);
    }

    /** Returns whether any of the range is imported, by this commit or an earlier one. */
    public boolean overlaps(Commit commit, Series series, Range range) {
        Range next = next(commit.writes(), series, range.first);
        return next != null && next.first < range.end;
    }

    /** Records a range that overlaps none, and joins it with its neighbours. */
    public void add(Commit commit, Series series, Range range) {
        Range before = range.first == 0 ? null : next(commit.writes(), series, range.first - 1);
        Range after = next(commit.writes(), series, range.end);
        long first = range.first;
        if (before != null && before.end == range.first) {
            commit.writes().delete(ColumnFamily.DEFAULT, key(series, before.end));
            first = before.first;
        }
        long end = after != null && after.first == range.end ? after.end : range.end;
        commit.writes()
                .put(
                        ColumnFamily.DEFAULT,
                        key(series, end),
                        new ByteWriter().varint(first).toArray());
    }

    /** Deletes the records of a topic, so that its messages can be imported again. It blocks. */
    public void forget(String topic) {
        byte[] prefix = Keys.of(Keys.IMPORTED, topic);
        database.deleteRange(ColumnFamily.DEFAULT, prefix, Keys.endOf(prefix));
    }

    /** Like {@link #forget}, for all topics. */
    public void forgetAll() {
        database.deleteRange(ColumnFamily.DEFAULT, Keys.IMPORTED, Keys.endOf(Keys.IMPORTED));
    }

    private @Nullable Range next(KeyValueView view, Series series, long position) {
        Range[] found = new Range[1];
        view.scan(ColumnFamily.DEFAULT, key(series, position + 1), key(series, Long.MAX_VALUE), (key, value) -> {
            found[0] = new Range(new ByteReader(value).varint(), Keys.lastNumber(key));
            return false;
        });
        return found[0];
    }

    private byte[] key(Series series, long end) {
        return Keys.named(Keys.IMPORTED, series.topic, series.cluster)
                .fixed(series.runId, Long.BYTES)
                .fixed(end, Long.BYTES)
                .toArray();
    }
}
