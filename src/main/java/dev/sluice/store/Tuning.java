package dev.sluice.store;

import java.util.ArrayList;
import java.util.List;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompressionOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.DBOptions;
import org.rocksdb.IndexType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.RocksObject;
import org.rocksdb.WALRecoveryMode;

/** RocksDB's options, set for a small device with flash storage. Owns the native objects behind them. */
final class Tuning implements AutoCloseable {
    private static final long MB = 1 << 20;

    private final List<RocksObject> owned = new ArrayList<>();
    private final Cache cache = own(new LRUCache(4 * MB, 0));

    private final long blobFileBytes;
    private final long maxWalBytes;

    /** Blob files and write-ahead logs go only as a whole, so each must be a small part of the quota. */
    Tuning(long maxStoreBytes) {
        blobFileBytes = Math.min(maxStoreBytes / 32, 8 * MB);
        maxWalBytes = Math.min(maxStoreBytes / 16, 16 * MB);
    }

    DBOptions database(WALRecoveryMode recovery) {
        return own(new DBOptions())
                .setCreateIfMissing(true)
                .setCreateMissingColumnFamilies(true)
                .setWalRecoveryMode(recovery)
                .setParanoidChecks(true)
                // Bounds the time to recover, and stops an idle family from pinning old write-ahead logs.
                .setMaxTotalWalSize(maxWalBytes)
                .setDbWriteBufferSize(12 * MB)
                .setAllowFAllocate(false)
                .setMaxManifestFileSize(MB)
                .setMaxBackgroundJobs(2)
                .setAllowConcurrentMemtableWrite(false)
                // Opening must not touch every file, nor memory grow with their number.
                .setMaxOpenFiles(128)
                .setTableCacheNumshardbits(0)
                .setMaxFileOpeningThreads(1)
                .setSkipStatsUpdateOnDbOpen(true)
                .setAvoidFlushDuringShutdown(true)
                .setWritableFileMaxBufferSize(MB / 4)
                .setCompactionReadaheadSize(MB / 4)
                // An idle agent writes nothing.
                .setStatsDumpPeriodSec(0)
                .setStatsPersistPeriodSec(0)
                .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
                .setMaxLogFileSize(MB / 8)
                .setKeepLogFileNum(2);
    }

    ColumnFamilyOptions family(Family family) {
        BlockBasedTableConfig table = new BlockBasedTableConfig()
                .setBlockCache(cache)
                .setCacheIndexAndFilterBlocks(true)
                .setIndexType(IndexType.kTwoLevelIndexSearch)
                .setBlockSize(family == Family.ROWS ? 4 << 10 : 32 << 10);
        if (family == Family.ROWS) {
            table.setFilterPolicy(own(new BloomFilter(10))).setPartitionFilters(true);
        }
        ColumnFamilyOptions options = own(new ColumnFamilyOptions())
                .setTableFormatConfig(table)
                .setWriteBufferSize(family == Family.DEFAULT ? MB : 4 * MB)
                .setArenaBlockSize(MB / 4)
                .setMaxWriteBufferNumber(2)
                .setTargetFileSizeBase(16 * MB)
                .setMaxBytesForLevelBase(32 * MB)
                .setTtl(0)
                // Small batches are stored as they came, and shrink here, where many share a block.
                .setCompressionType(
                        family == Family.ROWS ? CompressionType.LZ4_COMPRESSION : CompressionType.ZSTD_COMPRESSION)
                .setCompressionOptions(own(new CompressionOptions()).setLevel(1));
        if (family == Family.LOG) {
            // Large batches go to blob files, which compaction does not rewrite: each byte is written twice in all.
            options.setEnableBlobFiles(true).setMinBlobSize(4 << 10).setBlobFileSize(blobFileBytes);
        }
        return options;
    }

    private <T extends RocksObject> T own(T object) {
        owned.add(object);
        return object;
    }

    @Override
    public void close() {
        owned.forEach(RocksObject::close);
    }
}
