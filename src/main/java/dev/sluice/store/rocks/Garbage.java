package dev.sluice.store.rocks;

import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/** Counts the bytes that were deleted and wait for a compaction. Thread-safe. */
public final class Garbage {
    private final AtomicLongArray bytesByFamily = new AtomicLongArray(ColumnFamily.values().length);

    Garbage() {}

    void add(ColumnFamily family, long bytes) {
        bytesByFamily.addAndGet(family.ordinal(), bytes);
    }

    public boolean existsIn(ColumnFamily family) {
        return bytesByFamily.get(family.ordinal()) > 0;
    }

    public long bytes() {
        return IntStream.range(0, bytesByFamily.length())
                .mapToLong(bytesByFamily::get)
                .sum();
    }

    /** Returns the family's share of {@link #bytes}, and resets that share. */
    public long take(ColumnFamily family) {
        return bytesByFamily.getAndSet(family.ordinal(), 0);
    }
}
