package dev.sluice.store.state;

import dev.sluice.store.rocks.Keys;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A range of row keys in unsigned byte order, from an inclusive start to an optional exclusive end. */
public final class KeyRange {
    public static final KeyRange ALL = new KeyRange(new byte[0], null);

    final byte[] from;
    final byte @Nullable [] to;

    private KeyRange(byte[] from, byte @Nullable [] to) {
        this.from = from;
        this.to = to;
    }

    public KeyRange from(byte[] key) {
        return Arrays.compareUnsigned(key, from) > 0 ? new KeyRange(key, to) : this;
    }

    public KeyRange after(byte[] key) {
        return from(Keys.successor(key));
    }

    public KeyRange before(byte[] key) {
        return to == null || Arrays.compareUnsigned(key, to) < 0 ? new KeyRange(from, key) : this;
    }

    public KeyRange withPrefix(byte[] prefix) {
        return Keys.prefixEnd(prefix).map(this::before).orElse(this).from(prefix);
    }

    /** Returns the first key of the range. The array must not be modified. */
    public byte[] start() {
        return from;
    }

    /** Returns the first key after the range, or null if it has no end. The array must not be modified. */
    public byte @Nullable [] end() {
        return to;
    }

    public boolean contains(byte[] key) {
        return Arrays.compareUnsigned(key, from) >= 0 && (to == null || Arrays.compareUnsigned(key, to) < 0);
    }
}
