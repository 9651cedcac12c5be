package dev.sluice.store.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.Committer;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The rows of all tables, and one record for each table. A row's key is a generation and the message's key. A table
 * gets a new generation each time it is built.
 */
public final class RowStore {
    private static final int PAGE_BYTES = 32 << 10;

    private final Database database;

    public RowStore(Database database) {
        this.database = database;
    }

    public List<byte[]> tableMetadata() {
        return tableMetadata(database);
    }

    public static List<byte[]> tableMetadata(KeyValueView view) {
        List<byte[]> all = new ArrayList<>();
        view.scanPrefix(ColumnFamily.DEFAULT, Keys.TABLES, (key, value) -> all.add(value));
        return all;
    }

    /** Visits all rows of a generation, in a store that no agent is running on. */
    public static void forEach(KeyValueView view, int generation, Consumer<Row> visitor) {
        view.scanPrefix(ColumnFamily.ROWS, key(generation, new byte[0]), (key, value) -> {
            visitor.accept(new Row(Arrays.copyOfRange(key, Integer.BYTES, key.length), value));
            return true;
        });
    }

    public void putTableMetadata(Commit commit, String name, String identity, byte[] metadata) {
        commit.writes().put(ColumnFamily.DEFAULT, Keys.of(Keys.TABLES, name, identity), metadata);
    }

    public void deleteTableMetadata(Commit commit, String name, String identity) {
        commit.writes().delete(ColumnFamily.DEFAULT, Keys.of(Keys.TABLES, name, identity));
    }

    /** Returns the discarded generations whose rows may still be on disk. */
    public List<Integer> discardedGenerations() {
        List<Integer> all = new ArrayList<>();
        database.scanPrefix(
                ColumnFamily.DEFAULT, Keys.DISCARDED_GENERATIONS, (key, value) -> all.add((int) Keys.lastNumber(key)));
        return all;
    }

    /** Returns the generations that have rows. */
    public List<Integer> storedGenerations() {
        List<Integer> all = new ArrayList<>();
        for (int next = firstFrom(0); next >= 0; next = firstFrom(next + 1)) {
            all.add(next);
        }
        return all;
    }

    private int firstFrom(int generation) {
        int[] found = {-1};
        database.scan(
                ColumnFamily.ROWS, key(generation, new byte[0]), key(Integer.MAX_VALUE, new byte[0]), (key, value) -> {
                    found[0] = (int) new ByteReader(key).fixed(Integer.BYTES);
                    return false;
                });
        return found[0];
    }

    /** Marks a generation as discarded. {@link #deleteDiscarded} then deletes its rows. */
    public void discard(Commit commit, int generation) {
        commit.writes().put(ColumnFamily.DEFAULT, discardedKey(generation), new byte[0]);
    }

    /** Deletes the rows of the discarded generations, and blocks until their space is free. */
    public void deleteDiscarded(Committer committer) {
        for (int generation : discardedGenerations()) {
            byte[] from = key(generation, new byte[0]);
            database.deleteRange(ColumnFamily.ROWS, from, Keys.endOf(from));
            database.flush();
            database.compact(ColumnFamily.ROWS, from, Keys.endOf(from));
            committer
                    .update(commit -> commit.writes().delete(ColumnFamily.DEFAULT, discardedKey(generation)))
                    .join();
        }
    }

    private static byte[] discardedKey(int generation) {
        return new ByteWriter()
                .raw(Keys.DISCARDED_GENERATIONS)
                .fixed(generation, Long.BYTES)
                .toArray();
    }

    public void put(Commit commit, int generation, Row row) {
        commit.writes().put(ColumnFamily.ROWS, key(generation, row.key()), row.encoded);
    }

    public void delete(Commit commit, int generation, byte[] key) {
        commit.writes().deleteAndReclaim(ColumnFamily.ROWS, key(generation, key), 0);
    }

    public @Nullable Row get(int generation, byte[] key) {
        byte[] value = database.get(ColumnFamily.ROWS, key(generation, key));
        return value == null ? null : new Row(key, value);
    }

    /** Opens a scan of a snapshot of the generation's rows in the range. */
    public Scan scan(int generation, KeyRange range) {
        byte[] to = range.to == null ? Keys.endOf(key(generation, new byte[0])) : key(generation, range.to);
        return new Scan(generation, key(generation, range.from), to);
    }

    /** Returns whether a repair has lost rows, and the tables have not yet recorded that. */
    public boolean hasUnhandledLoss() {
        return database.get(ColumnFamily.DEFAULT, Keys.ROWS_LOST) != null;
    }

    public void markLossHandled(Commit commit) {
        commit.writes().delete(ColumnFamily.DEFAULT, Keys.ROWS_LOST);
    }

    /** Returns rows in key order, and keeps one page of them in memory. Not thread-safe. */
    public final class Scan implements AutoCloseable {
        private final Database.ReadSnapshot snapshot = database.new ReadSnapshot();
        private final Queue<Row> page = new ArrayDeque<>();
        private final int generation;
        private final byte[] to;
        private byte[] from;
        private int pageBytes;

        /** Starts small, since many scans want only a few rows. */
        private int wantedBytes = PAGE_BYTES / 8;

        private Scan(int generation, byte[] from, byte[] to) {
            this.generation = generation;
            this.from = from;
            this.to = to;
        }

        public @Nullable Row next() {
            return peek() == null ? null : page.remove();
        }

        public @Nullable Row peek() {
            if (page.isEmpty() && Arrays.compareUnsigned(from, to) < 0) {
                byte[] start = from;
                from = to;
                pageBytes = 0;
                snapshot.scan(ColumnFamily.ROWS, start, to, this::add);
                wantedBytes = PAGE_BYTES;
            }
            return page.peek();
        }

        /** Frees the page. Its remaining rows are read again when they are needed. */
        public void pause() {
            if (!page.isEmpty()) {
                from = key(generation, page.element().key());
                page.clear();
            }
        }

        private boolean add(byte[] key, byte[] value) {
            page.add(new Row(Arrays.copyOfRange(key, Integer.BYTES, key.length), value));
            pageBytes += value.length;
            if (pageBytes >= wantedBytes) {
                from = Keys.successor(key);
            }
            return pageBytes < wantedBytes;
        }

        @Override
        public void close() {
            page.clear();
            snapshot.close();
        }
    }

    private static byte[] key(int generation, byte[] key) {
        return new ByteWriter(Integer.BYTES + key.length)
                .fixed(generation, Integer.BYTES)
                .raw(key)
                .array();
    }
}
