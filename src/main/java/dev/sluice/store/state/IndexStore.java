package dev.sluice.store.state;

import dev.sluice.message.internal.ByteWriter;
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

/**
 * The indexes of all tables. They share the rows' column family. A key is the rows' generation with the first bit set,
 * the index's id, and the entry. The id 0 holds the record that describes the generation's indexes.
 */
public final class IndexStore {
    private static final int PREFIX_BYTES = 2 * Integer.BYTES;
    private static final byte[] EMPTY = {};

    private final Database database;

    IndexStore(Database database) {
        this.database = database;
    }

    public byte @Nullable [] record(int generation) {
        return database.get(ColumnFamily.ROWS, recordKey(generation));
    }

    /** Visits the entries from {@code from} (inclusive) to {@code to} (exclusive), until the visitor returns false. */
    public void scan(int generation, int index, byte[] from, byte[] to, boolean backward, Predicate<byte[]> visitor) {
        database.read(
                ColumnFamily.ROWS,
                key(generation, index, from, EMPTY),
                key(generation, index, to, EMPTY),
                backward ? Access.BACKWARD : Access.FORWARD,
                entries -> {
                    for (boolean wantsMore = true; wantsMore && entries.next(); ) {
                        byte[] key = entries.key();
                        wantsMore = visitor.test(Arrays.copyOfRange(key, PREFIX_BYTES, key.length));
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
                Keys.endOf(key(generation, index, EMPTY, EMPTY)),
                Keys.endOf(prefix(generation)),
                (key, value) -> {
                    found[0] = ByteBuffer.wrap(key).getInt(Integer.BYTES);
                    return false;
                });
        return found[0];
    }

    /** Deletes the entries of an index that no record names any more, and blocks until their space is free. */
    public void delete(int generation, int index) {
        RowStore.deleteAll(database, key(generation, index, EMPTY, EMPTY));
    }

    /** Returns what the keys of all indexes of a generation begin with. */
    static byte[] prefix(int generation) {
        return RowStore.key(generation | Integer.MIN_VALUE, EMPTY);
    }

    static byte[] recordKey(int generation) {
        return key(generation, 0, EMPTY, EMPTY);
    }

    static byte[] key(int generation, int index, byte[] value, byte[] rowKey) {
        return new ByteWriter(PREFIX_BYTES + value.length + rowKey.length)
                .fixed(generation | Integer.MIN_VALUE, Integer.BYTES)
                .fixed(index, Integer.BYTES)
                .raw(value)
                .raw(rowKey)
                .array();
    }
}
