package dev.sluice.table;

import dev.sluice.store.Keys;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The keys from one to before another, in the order of their bytes. Without {@code to}, there is no end. */
public final class Range {
    public static final Range ALL = new Range(new byte[0], null);

    final byte[] from;
    final byte @Nullable [] to;

    private Range(byte[] from, byte @Nullable [] to) {
        this.from = from;
        this.to = to;
    }

    public Range from(byte[] key) {
        return Arrays.compareUnsigned(key, from) > 0 ? new Range(key, to) : this;
    }

    public Range after(byte[] key) {
        return from(Keys.successor(key));
    }

    public Range before(byte[] key) {
        return to == null || Arrays.compareUnsigned(key, to) < 0 ? new Range(from, key) : this;
    }

    public Range withPrefix(byte[] prefix) {
        return Keys.past(prefix).map(this::before).orElse(this).from(prefix);
    }

    boolean contains(byte[] key) {
        return Arrays.compareUnsigned(key, from) >= 0 && (to == null || Arrays.compareUnsigned(key, to) < 0);
    }
}
