package dev.sluice.table.query;

import dev.sluice.store.state.KeyRange;
import java.util.Arrays;
import java.util.Objects;

/** The encoded values from {@code from} (inclusive) to {@code to} (exclusive). See {@link ValueEncoding}. */
@SuppressWarnings("ArrayRecordComponent") // Never compared with equals, and never changed.
public record ValueRange(byte[] from, byte[] to) {
    /** Every value that a row can be sorted by. */
    public static final ValueRange ALL = ofTypes(ValueEncoding.MISSING, ValueEncoding.STRUCTURE);

    public static final ValueRange UNLISTED = ofTypes(ValueEncoding.UNLISTED, ValueEncoding.UNLISTED);

    static final ValueRange NUMBERS = ofTypes(ValueEncoding.NEGATIVE, ValueEncoding.POSITIVE);
    static final ValueRange TEXTS = ofTypes(ValueEncoding.TEXT, ValueEncoding.TEXT);

    private static ValueRange ofTypes(byte first, byte last) {
        return new ValueRange(new byte[] {first}, new byte[] {(byte) (last + 1)});
    }

    /** For a whole encoding, this is the range of that value alone. */
    static ValueRange withPrefix(byte[] prefix) {
        return new ValueRange(
                prefix, Objects.requireNonNull(KeyRange.ALL.withPrefix(prefix).end()));
    }

    boolean contains(ValueEncoding value) {
        return value.compareTo(from) >= 0 && value.compareTo(to) < 0;
    }

    public ValueRange intersect(ValueRange other) {
        return new ValueRange(
                Arrays.compareUnsigned(from, other.from) >= 0 ? from : other.from,
                Arrays.compareUnsigned(to, other.to) <= 0 ? to : other.to);
    }

    /** Returns the range of the index entries of these values. It is wider if a bound is longer than an index keeps. */
    public ValueRange inIndex() {
        int max = ValueEncoding.MAX_INDEXED_BYTES;
        return new ValueRange(
                from.length > max ? Arrays.copyOf(from, max) : from,
                to.length > max ? withPrefix(Arrays.copyOf(to, max)).to : to);
    }
}
