package dev.sluice.store.rocks;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.rocksdb.ColumnFamilyDescriptor;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/** The native objects of one open RocksDB database. */
record RocksInstance(RocksDB rocks, List<ColumnFamilyHandle> handles, RocksOptions options, RocksOptions.Mode mode) {
    static RocksInstance open(Path directory, long quotaBytes, long cacheBytes, RocksOptions.Mode mode) {
        RocksOptions options = new RocksOptions(quotaBytes, cacheBytes, mode);
        List<ColumnFamilyHandle> handles = new ArrayList<>();
        try {
            List<ColumnFamilyDescriptor> families = Arrays.stream(ColumnFamily.values())
                    .limit(mode == RocksOptions.Mode.READ_ONLY ? countFamilies(directory) : Long.MAX_VALUE)
                    .map(family ->
                            new ColumnFamilyDescriptor(family.storedName().getBytes(US_ASCII), options.family(family)))
                    .toList();
            RocksDB rocks = mode == RocksOptions.Mode.READ_ONLY
                    ? RocksDB.openReadOnly(options.database(), directory.toString(), families, handles)
                    : RocksDB.open(options.database(), directory.toString(), families, handles);
            return new RocksInstance(rocks, handles, options, mode);
        } catch (RocksDBException e) {
            options.close();
            throw RocksErrors.translate("open", e);
        }
    }

    private static int countFamilies(Path directory) throws RocksDBException {
        try (Options defaults = new Options()) {
            // The list is empty if the manifest cannot be read. Opening the default family then gives the reason.
            return Math.max(
                    1,
                    RocksDB.listColumnFamilies(defaults, directory.toString()).size());
        }
    }

    /** Returns false for a family that a store of an older format lacks, which can happen only in read-only mode. */
    boolean has(ColumnFamily family) {
        return family.ordinal() < handles.size();
    }

    void close() {
        handles.forEach(ColumnFamilyHandle::close);
        rocks.close();
        options.close();
    }
}
