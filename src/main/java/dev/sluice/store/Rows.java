package dev.sluice.store;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import dev.sluice.message.MessageCodec;
import dev.sluice.message.StoredMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The rows of tables. A row is filed under its table's generation and its key, and holds a byte of flags and then the
 * whole message. No flag is in use yet; one is meant for dated tombstones.
 */
public final class Rows {
    /**
     * What is stored about a table.
     *
     * @param generation differs for each table and for each time that one is defined anew
     * @param resumeAt the position from which the table has not seen its topic, or {@link #LIVE}
     */
    public record Definition(String name, String topic, int generation, long resumeAt) {
        public static final long LIVE = -1;

        public Definition resumingAt(long position) {
            return new Definition(name, topic, generation, position);
        }
    }

    private final Database database;

    Rows(Database database) {
        this.database = database;
    }

    public List<Definition> definitions() {
        List<Definition> all = new ArrayList<>();
        database.scanPrefix(Family.DEFAULT, Keys.TABLES, (key, value) -> {
            ByteReader in = new ByteReader(value);
            return all.add(new Definition(in.text(), in.text(), in.count(), in.varint()));
        });
        return all;
    }

    public void define(Commit commit, Definition table) {
        ByteWriter value = new ByteWriter()
                .text(table.name)
                .text(table.topic)
                .varint(table.generation)
                .varint(table.resumeAt);
        commit.writes.put(Family.DEFAULT, Keys.of(Keys.TABLES, table.name, table.topic), value.toArray());
    }

    public void put(Commit commit, int generation, byte[] key, StoredMessage message) {
        ByteWriter value = new ByteWriter(message.size() + key.length + 48).varint(0);
        MessageCodec.writeStored(message, value);
        commit.writes.put(Family.ROWS, key(generation, key), value.toArray());
    }

    public void delete(Commit commit, int generation, byte[] key) {
        commit.delete(Family.ROWS, key(generation, key), 0);
    }

    public @Nullable StoredMessage get(int generation, byte[] key) {
        byte[] value = database.get(Family.ROWS, key(generation, key));
        return value == null ? null : decode(value);
    }

    /** Shows in key order the rows that start with the prefix and come after a key, until the visitor returns false. */
    public void scan(int generation, byte[] prefix, byte @Nullable [] after, Predicate<StoredMessage> visitor) {
        byte[] start = after != null && Arrays.compareUnsigned(after, prefix) >= 0 ? Keys.successor(after) : prefix;
        byte[] from = key(generation, start);
        byte[] to = Keys.endOf(key(generation, prefix));
        if (Arrays.compareUnsigned(from, to) < 0) {
            database.scan(Family.ROWS, from, to, (key, value) -> visitor.test(decode(value)));
        }
    }

    private static StoredMessage decode(byte[] value) {
        return MessageCodec.readStored(new ByteReader(value, 1, value.length - 1));
    }

    private static byte[] key(int generation, byte[] key) {
        return new ByteWriter(Integer.BYTES + key.length)
                .fixed(generation, Integer.BYTES)
                .raw(key)
                .array();
    }
}
