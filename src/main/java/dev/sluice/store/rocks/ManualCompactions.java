package dev.sluice.store.rocks;

import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/** Runs the compactions that the store asks for, and can cancel them. */
final class ManualCompactions {
    private final CompactRangeOptions options = new CompactRangeOptions().setExclusiveManualCompaction(false);

    void compact(RocksDB rocks, ColumnFamilyHandle family, byte @Nullable [] from, byte @Nullable [] to)
            throws RocksDBException {
        rocks.compactRange(family, from, to, options);
    }

    /** Compacts a whole family, including the files that have nothing to be merged with. */
    void rewrite(RocksDB rocks, ColumnFamilyHandle family) throws RocksDBException {
        options.setBottommostLevelCompaction(CompactRangeOptions.BottommostLevelCompaction.kForce);
        try {
            compact(rocks, family, null, null);
        } finally {
            options.setBottommostLevelCompaction(CompactRangeOptions.BottommostLevelCompaction.kIfHaveCompactionFilter);
        }
    }

    void setCancelled(boolean cancelled) {
        options.setCanceled(cancelled);
    }
}
