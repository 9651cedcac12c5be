package dev.sluice.store.disk;

import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;

/** The store cannot be opened, read or written. */
public final class StoreException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public StoreException(String message) {
        super(message);
    }

    public StoreException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }

    /** Whether a file is wrong, unreadable or gone, so that trying again is of no use. */
    public boolean isDamage() {
        Status status = status();
        return status != null
                && switch (status.getCode()) {
                    case Corruption, NotSupported -> true;
                    case IOError ->
                        String.valueOf(status.getState())
                                .matches("(?s).*(\\.(sst|blob): No such file|While pread.*Input/output error).*");
                    default -> false;
                };
    }

    public boolean isDiskFull() {
        return String.valueOf(getMessage()).matches("(?s).*(No space left|Disk quota exceeded).*");
    }

    private @Nullable Status status() {
        return getCause() instanceof RocksDBException cause ? cause.getStatus() : null;
    }
}
