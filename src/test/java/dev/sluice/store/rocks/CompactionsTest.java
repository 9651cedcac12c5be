package dev.sluice.store.rocks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.StoreFixture;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.testing.Harness;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CompactionsTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(names = {"LOG", "SCHEDULE"})
    void aValueWhoseFileOnlyTouchesThatOfItsDeleteIsFreed(ColumnFamily family) {
        StoreFixture.loadNativeLibraries();
        try (Database database = new Database(folder, 1L << 30)) {
            database.lifecycle().open(RocksOptions.Mode.NORMAL);
            byte[] key = {1};
            writeAndFlush(database, batch -> batch.put(family, key, new byte[LargeValues.MIN_BYTES]));
            writeAndFlush(database, batch -> batch.delete(family, key));

            new Compactions(database).compact(family, null, null);
            assertThat(DiskFiles.list(folder, ".blob"))
                    .as("what RocksDB leaves by itself")
                    .hasSize(1);
            new Compactions(database).mergeFilesThatShareAKey(family);
            Harness.eventually(() -> assertThat(DiskFiles.list(folder, ".blob")).isEmpty());
        }
    }

    private static void writeAndFlush(Database database, Consumer<WriteBatch> change) {
        try (WriteBatch batch = new WriteBatch(database)) {
            change.accept(batch);
            batch.sync();
        }
        database.flush();
    }
}
