package dev.sluice.store.rocks;

import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** The keys and values as they are on disk, or as they will be once a commit is written. */
public interface KeyValueView {
    byte @Nullable [] get(ColumnFamily family, byte[] key);

    /** Visits the keys from {@code from} (inclusive) to {@code to} (exclusive), until the visitor returns false. */
    void scan(ColumnFamily family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor);

    default void scanPrefix(ColumnFamily family, byte[] prefix, BiPredicate<byte[], byte[]> visitor) {
        scan(family, prefix, Keys.endOf(prefix), visitor);
    }
}
