package dev.sluice.store.repair;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.store.rocks.ColumnFamily;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.function.Consumer;

/**
 * One put or delete, as RocksDB's files record it. For the same key, the higher sequence number wins.
 *
 * @param value for a range delete, the key at which the range ends
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
record Mutation(ColumnFamily family, Kind kind, byte[] key, byte[] value, long sequence) {
    static final Comparator<Mutation> BY_KEY_NEWEST_FIRST = Comparator.comparing(Mutation::family)
            .thenComparing(Mutation::key, Arrays::compareUnsigned)
            .thenComparing(Mutation::sequence, Comparator.reverseOrder());

    private static final int BATCH_HEADER_BYTES = 12;

    enum Kind {
        PUT,
        DELETE,
        DELETE_RANGE,
        /** The value is in a blob file. */
        BLOB;

        static Kind of(int type) {
            return switch (type) {
                case 0x00, 0x04 -> DELETE;
                case 0x01, 0x05 -> PUT;
                case 0x0E, 0x0F -> DELETE_RANGE;
                case 0x11 -> BLOB;
                default -> throw ByteReader.damaged("a write of type " + type);
            };
        }
    }

    /** Returns the sequence number of the first mutation in a record of the write-ahead log. */
    static long firstSequence(ByteBuffer record) {
        return record.getLong(0);
    }

    /** Parses a record of the write-ahead log. RocksDB numbers column families in the order of their creation. */
    static void parseAll(ByteBuffer record, Consumer<Mutation> visitor) {
        ByteReader in = new ByteReader(record.array(), BATCH_HEADER_BYTES, record.limit() - BATCH_HEADER_BYTES);
        for (long sequence = firstSequence(record); in.hasMore(); sequence++) {
            int type = (int) in.fixed(1);
            boolean namesFamily = type == 0x04 || type == 0x05 || type == 0x0E;
            ColumnFamily family = namesFamily ? ColumnFamily.values()[in.count()] : ColumnFamily.DEFAULT;
            Kind kind = Kind.of(type);
            visitor.accept(
                    new Mutation(family, kind, in.sized(), kind == Kind.DELETE ? new byte[0] : in.sized(), sequence));
        }
    }

    Mutation withoutValue() {
        return new Mutation(family, kind, key, new byte[0], sequence);
    }

    boolean hasKeyOf(Mutation other) {
        return family == other.family && Arrays.equals(key, other.key);
    }

    /** Returns whether this range delete removes the other mutation. */
    boolean covers(Mutation other) {
        return family == other.family
                && sequence > other.sequence
                && Arrays.compareUnsigned(key, other.key) <= 0
                && Arrays.compareUnsigned(other.key, value) < 0;
    }
}
