package dev.sluice.store;

import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** The keys and values as they are on disk, or as they will be once a commit is written. */
interface View {
    byte @Nullable [] get(Family family, byte[] key);

    /** Shows each key from {@code from} to before {@code to}, with its value, until the visitor returns false. */
    void scan(Family family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor);

    default void scanPrefix(Family family, byte[] prefix, BiPredicate<byte[], byte[]> visitor) {
        scan(family, prefix, Keys.endOf(prefix), visitor);
    }
}
