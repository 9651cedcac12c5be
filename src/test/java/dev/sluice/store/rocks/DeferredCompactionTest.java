package dev.sluice.store.rocks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.store.StoreFixture;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.rocksdb.MutableColumnFamilyOptions.MutableColumnFamilyOptionsBuilder;

class DeferredCompactionTest {
    private static final long AMPLE_ROOM = 1L << 30;

    @TempDir
    Path folder;

    private long now;
    private DeferredCompaction compaction;

    @Test
    void compactionWaitsOnlyDuringABurstOfWritesWithFewReadsAndAmpleRoom() {
        StoreFixture.loadNativeLibraries();
        try (Database database = new Database(folder, AMPLE_ROOM)) {
            database.lifecycle().open(RocksOptions.Mode.NORMAL);
            compaction = new DeferredCompaction(database);

            assertThat(filesAfterASecond(database, 5_000, 0, AMPLE_ROOM)).isEqualTo(DeferredCompaction.USUAL_FILES);
            assertThat(filesAfterASecond(database, 50_000, 50_000, AMPLE_ROOM))
                    .isEqualTo(DeferredCompaction.USUAL_FILES);
            assertThat(filesAfterASecond(database, 50_000, 100, AMPLE_ROOM))
                    .isEqualTo(DeferredCompaction.DEFERRED_FILES);
            assertThat(options(database).writeBufferSize()).isEqualTo(8 << 20);
            assertThat(filesAfterASecond(database, 50_000, 0, 100 << 20)).isEqualTo(DeferredCompaction.USUAL_FILES);
            assertThat(options(database).writeBufferSize()).isEqualTo(4 << 20);
            assertThat(filesAfterASecond(database, 0, 0, AMPLE_ROOM)).isEqualTo(DeferredCompaction.DEFERRED_FILES);
            assertThat(filesAfterASecond(database, 0, 0, AMPLE_ROOM)).isEqualTo(DeferredCompaction.USUAL_FILES);
        }
    }

    /** Returns how many files in level 0 make RocksDB start a compaction. */
    private int filesAfterASecond(Database database, int writes, int reads, long roomBytes) {
        database.rowTraffic().countWrites(writes);
        IntStream.range(0, reads).forEach(read -> database.rowTraffic().countRead());
        now += 1_000;
        compaction.adjust(now, roomBytes);
        return options(database).level0FileNumCompactionTrigger();
    }

    private static MutableColumnFamilyOptionsBuilder options(Database database) {
        MutableColumnFamilyOptionsBuilder[] options = new MutableColumnFamilyOptionsBuilder[1];
        database.withDatabase("read", rocks -> options[0] = rocks.getOptions(database.handle(ColumnFamily.ROWS)));
        return options[0];
    }
}
