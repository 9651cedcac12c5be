package dev.sluice.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.rocksdb.ColumnFamilyDescriptor;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/** RocksDB's native objects, from one opening to its close. */
record Engine(RocksDB rocks, List<ColumnFamilyHandle> handles, Tuning tuning, Tuning.Mode mode) {
    static Engine open(Path folder, long quotaBytes, Tuning.Mode mode) {
        Tuning tuning = new Tuning(quotaBytes, mode);
        List<ColumnFamilyHandle> handles = new ArrayList<>();
        List<ColumnFamilyDescriptor> families = Arrays.stream(Family.values())
                .map(family ->
                        new ColumnFamilyDescriptor(family.storedName().getBytes(US_ASCII), tuning.family(family)))
                .toList();
        try {
            RocksDB rocks = mode == Tuning.Mode.READ_ONLY
                    ? RocksDB.openReadOnly(tuning.database(), folder.toString(), families, handles)
                    : RocksDB.open(tuning.database(), folder.toString(), families, handles);
            return new Engine(rocks, handles, tuning, mode);
        } catch (RocksDBException e) {
            tuning.close();
            throw new StoreException("the store failed to open: " + e.getMessage(), e);
        }
    }

    void close() {
        handles.forEach(ColumnFamilyHandle::close);
        rocks.close();
        tuning.close();
    }
}
