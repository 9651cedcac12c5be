package dev.sluice.table;

import dev.sluice.message.StoredMessage;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A row's key, for use in maps. Being comparable keeps a map fast when many keys share a hash. */
final class Key implements Comparable<Key> {
    final byte[] bytes;

    Key(byte[] bytes) {
        this.bytes = bytes;
    }

    static Key of(StoredMessage row) {
        return new Key(Objects.requireNonNull(row.getKeyBytes()));
    }

    @Override
    public int compareTo(Key other) {
        return Arrays.compareUnsigned(bytes, other.bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Key key && Arrays.equals(bytes, key.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }
}
