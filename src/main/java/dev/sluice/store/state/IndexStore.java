package dev.sluice.store.state;

import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.RangeCursor.Access;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The indexes of all tables. They share the rows' column family, as {@link RowFamily} describes. */
public final class IndexStore {

    private static final byte[] EMPTY = {};

    private final Database database;

    IndexStore(Database database) {
        this.database = database;
    }

    public byte @Nullable [] record(int generation) {
        return database.get(ColumnFamily.ROWS, RowFamily.indexRecordKey(generation));
    }

    /** Visits the entries from {@code from} (inclusive) to {@code to} (exclusive), until the visitor returns false. */
    public void scan(int generation, int index, byte[] from, byte[] to, boolean backward, Predicate<byte[]> visitor) {
        database.read(
                ColumnFamily.ROWS,
                RowFamily.entryKey(generation, index, from, EMPTY),
                RowFamily.entryKey(generation, index, to, EMPTY),
                backward ? Access.BACKWARD : Access.FORWARD,
                entries -> {
                    for (boolean wantsMore = true; wantsMore && entries.next(); ) {
                        byte[] key = entries.key();
                        wantsMore = visitor.test(Arrays.copyOfRange(key, RowFamily.ENTRY_PREFIX_BYTES, key.length));
                    }
                });
    }

    /** Returns the ids of the indexes that have entries. */
    public List<Integer> storedIndexes(int generation) {
        List<Integer> ids = new ArrayList<>();
        for (int id = firstAfter(generation, 0); id != 0; id = firstAfter(generation, id)) {
            ids.add(id);
        }
        return ids;
    }

    private int firstAfter(int generation, int index) {
        int[] found = {0};
        database.scan(
                ColumnFamily.ROWS,
                Keys.endOf(RowFamily.entryKey(generation, index, EMPTY, EMPTY)),
                Keys.endOf(RowFamily.indexPrefix(generation)),
                (key, value) -> {
                    found[0] = ByteBuffer.wrap(key).getInt(Integer.BYTES);
                    return false;
                });
        return found[0];
    }

    /** Deletes the entries of an index that no record names any more, and blocks until their space is free. */
    public void delete(int generation, int index) {
        RowFamily.deleteAll(database, RowFamily.entryKey(generation, index, EMPTY, EMPTY));
    }
}
