package dev.sluice.store.rocks;

import dev.sluice.store.disk.StoreException;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;

/** Translates RocksDB's errors. */
final class RocksErrors {
    private RocksErrors() {}

    static StoreException translate(String operation, RocksDBException error) {
        return new StoreException(
                "the store failed to " + operation + ": " + error.getMessage(), error, isDamage(error.getStatus()));
    }

    private static boolean isDamage(@Nullable Status status) {
        return status != null
                && switch (status.getCode()) {
                    case Corruption, NotSupported -> true;
                    case IOError ->
                        String.valueOf(status.getState())
                                .matches("(?s).*(\\.(sst|blob): No such file|While pread.*Input/output error).*");
                    default -> false;
                };
    }
}
