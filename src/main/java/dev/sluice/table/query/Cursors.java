package dev.sluice.table.query;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Bytes;
import dev.sluice.message.InvalidMessageException;
import java.util.Arrays;

/**
 * The form in which a client gets a row's {@linkplain Query#sortKeyOf sort key}, to continue after it. A long value is
 * abbreviated to its first bytes and its hash, so that the cursor fits into a URL.
 */
public final class Cursors {
    /** The type, and 1,024 bytes of text. */
    private static final int MAX_VALUE_BYTES = 1_025;

    private static final int ABBREVIATED_BYTES = MAX_VALUE_BYTES + 32;

    private Cursors() {}

    public static byte[] of(byte[] sortKey) {
        if (!isAbbreviated(sortKey)) {
            return sortKey;
        }
        int valueBytes = ValueEncoding.lengthIn(sortKey, Integer.MAX_VALUE);
        return Bytes.concat(
                Arrays.copyOf(sortKey, MAX_VALUE_BYTES),
                Hashing.sha256().hashBytes(sortKey, 0, valueBytes).asBytes(),
                keyOfSortKey(sortKey));
    }

    public static boolean isAbbreviated(byte[] cursor) {
        return ValueEncoding.exceeds(cursor, MAX_VALUE_BYTES);
    }

    static boolean isValid(byte[] cursor) {
        return isAbbreviated(cursor)
                ? cursor.length >= ABBREVIATED_BYTES
                : ValueEncoding.lengthIn(cursor, MAX_VALUE_BYTES) >= 0;
    }

    public static byte[] keyOfSortKey(byte[] sortKey) {
        return Arrays.copyOfRange(sortKey, ValueEncoding.lengthIn(sortKey, Integer.MAX_VALUE), sortKey.length);
    }

    public static byte[] keyOfAbbreviated(byte[] cursor) {
        return Arrays.copyOfRange(cursor, ABBREVIATED_BYTES, cursor.length);
    }

    /** Returns whether two cursors have the order of their sort keys. They may not if they differ first in the hash. */
    public static boolean areComparable(byte[] abbreviated, byte[] other) {
        int firstDifference = Arrays.mismatch(abbreviated, other);
        return firstDifference < MAX_VALUE_BYTES || firstDifference >= ABBREVIATED_BYTES;
    }

    public static InvalidMessageException outdated() {
        return new InvalidMessageException(
                "cursor",
                "belongs to a row that has changed since, and other rows' values begin with the same 1,024 bytes as its"
                        + " value did; start again, or continue from another row's cursor");
    }
}
