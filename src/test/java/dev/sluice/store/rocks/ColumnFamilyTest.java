package dev.sluice.store.rocks;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.StoreFixture;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

class ColumnFamilyTest {
    private static final byte[] KEY = {1};

    @Test
    void aFamilyThatAnOlderStoreLacksReadsAsEmptyAndIsCreatedWithItsNumber(@TempDir Path folder)
            throws RocksDBException {
        StoreFixture.loadNativeLibraries();
        try (Options options = new Options().setCreateIfMissing(true);
                RocksDB old = RocksDB.open(options, folder.toString())) {
            old.put(KEY, "kept".getBytes(US_ASCII));
        }
        try (Database database = new Database(folder, Long.MAX_VALUE)) {
            database.lifecycle().open(RocksOptions.Mode.READ_ONLY);
            assertThat(database.get(ColumnFamily.DEFAULT, KEY))
                    .asString(US_ASCII)
                    .isEqualTo("kept");
            assertThat(database.get(ColumnFamily.ROWS, KEY)).isNull();
            assertThat(database.approximateBytes(ColumnFamily.ROWS, KEY, Keys.endOf(KEY)))
                    .isZero();
            database.close();

            database.lifecycle().open(RocksOptions.Mode.NO_FLUSH);
            assertThat(ColumnFamily.values())
                    .allSatisfy(family ->
                            assertThat(database.handle(family).getID()).isEqualTo(family.ordinal()));
        }
    }

    /** A repair recognizes a file's family by searching for its name. */
    @Test
    void noNameStartsWithAnotherName() {
        for (ColumnFamily family : ColumnFamily.values()) {
            assertThat(ColumnFamily.values())
                    .filteredOn(other -> other.storedName().startsWith(family.storedName()))
                    .containsExactly(family);
        }
    }
}
