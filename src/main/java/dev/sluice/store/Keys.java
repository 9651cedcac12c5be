package dev.sluice.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.ByteReader;
import dev.sluice.message.ByteWriter;
import java.util.Arrays;
import java.util.Optional;

/** The layout of keys. Numbers are big-endian, so that keys sort by them. */
public final class Keys {
    static final byte[] CLOCKS = {'C'};
    static final byte[] TOPICS = {'T'};
    static final byte[] TABLES = {'B'};
    static final byte[] NAMED_MARKS = {'M'};
    static final byte[] SESSION_MARKS = {'S'};
    static final byte[] NOTES = {'N'};

    static final byte[] ROWS_LOST = {'L'};
    static final byte[] REPAIR_STAMP = {'R'};
    static final byte[] NAMED_MARK_COUNT = {'P'};

    static final byte[] DISCARDED = {'X'};
    static final byte[] KAFKA = {'K'};

    private Keys() {}

    /** A prefix and then names, each ended by a zero byte so that no name is the prefix of another. */
    static ByteWriter named(byte[] prefix, String... names) {
        ByteWriter key = new ByteWriter().raw(prefix);
        for (String name : names) {
            key.raw(name.getBytes(UTF_8)).fixed(0, 1);
        }
        return key;
    }

    static byte[] of(byte[] prefix, String... names) {
        return named(prefix, names).toArray();
    }

    /** A batch is filed under its last position, so that a seek to any position finds the batch that holds it. */
    static byte[] batch(int topicId, long lastPosition) {
        return new ByteWriter(12)
                .fixed(topicId, Integer.BYTES)
                .fixed(lastPosition, Long.BYTES)
                .toArray();
    }

    static long lastNumber(byte[] key) {
        return new ByteReader(key, key.length - Long.BYTES, Long.BYTES).fixed(Long.BYTES);
    }

    /** The first key past all that start with the prefix, which must hold a byte other than 0xFF. */
    static byte[] endOf(byte[] prefix) {
        return past(prefix).orElseThrow();
    }

    /** The first key past all that start with the prefix, if there is one. */
    public static Optional<byte[]> past(byte[] prefix) {
        for (int length = prefix.length; length > 0; length--) {
            byte[] end = Arrays.copyOf(prefix, length);
            if (++end[length - 1] != 0) {
                return Optional.of(end);
            }
        }
        return Optional.empty();
    }

    public static byte[] successor(byte[] key) {
        return Arrays.copyOf(key, key.length + 1);
    }
}
