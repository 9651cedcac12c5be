package dev.sluice.store.rocks;

import java.util.ArrayList;
import java.util.List;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.ChecksumType;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompressionOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.DBOptions;
import org.rocksdb.HyperClockCache;
import org.rocksdb.IndexType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.RocksObject;
import org.rocksdb.WALRecoveryMode;

/** RocksDB's options, set for a small device with flash storage. Owns the native objects behind them. */
public final class RocksOptions implements AutoCloseable {
    /** The layout of .sst files. It is fixed, because a repair reads those files without RocksDB. */
    private static final int TABLE_FORMAT_VERSION = 5;

    private static final long MB = 1 << 20;

    /** How the database is opened. */
    public enum Mode {
        NORMAL,
        /** Leaves the write-ahead logs as they are, and so needs next to no room. */
        NO_FLUSH,
        /** Takes what it can of a write-ahead log whose content can be had again. */
        TOLERATE_DAMAGED_WAL,
        READ_ONLY
    }

    private final List<RocksObject> owned = new ArrayList<>();
    /** Takes no lock, on which readers of a table would queue. Indexes and filters stay in it longest. */
    private final Cache cache = own(new HyperClockCache(4 * MB, 0, 0, false));

    private final long quotaBytes;
    private final Mode mode;

    RocksOptions(long quotaBytes, Mode mode) {
        this.quotaBytes = quotaBytes;
        this.mode = mode;
    }

    /** Files go only as a whole, and are there twice while being rewritten, so each is a small part of the quota. */
    private long fractionOfQuota(int parts, long atMost) {
        return Math.max(64 << 10, Math.min(quotaBytes / parts, atMost));
    }

    /** A buffer that fills is flushed, for which a frugal database has no room. */
    private long writeBufferBytes(long bytes) {
        return mode == Mode.NO_FLUSH ? 64 * MB : bytes;
    }

    DBOptions database() {
        return own(new DBOptions())
                .setCreateIfMissing(true)
                .setCreateMissingColumnFamilies(true)
                // Recovery has cut off an unfinished write by now, so nothing is dropped unseen.
                .setWalRecoveryMode(
                        mode == Mode.NORMAL || mode == Mode.NO_FLUSH
                                ? WALRecoveryMode.AbsoluteConsistency
                                : WALRecoveryMode.PointInTimeRecovery)
                .setAvoidFlushDuringRecovery(mode == Mode.NO_FLUSH)
                .setParanoidChecks(true)
                // Bounds the time to recover, and stops an idle family from pinning old write-ahead logs.
                .setMaxTotalWalSize(writeBufferBytes(fractionOfQuota(16, 16 * MB)))
                .setDbWriteBufferSize(writeBufferBytes(12 * MB))
                .setAllowFAllocate(false)
                .setMaxManifestFileSize(fractionOfQuota(64, MB))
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

    ColumnFamilyOptions family(ColumnFamily family) {
        BlockBasedTableConfig table = new BlockBasedTableConfig()
                .setBlockCache(cache)
                // SortedFile reads this layout when RocksDB no longer will.
                .setFormatVersion(TABLE_FORMAT_VERSION)
                .setChecksumType(ChecksumType.kCRC32c)
                .setIndexBlockRestartInterval(1)
                .setCacheIndexAndFilterBlocks(true)
                .setIndexType(IndexType.kTwoLevelIndexSearch)
                .setBlockSize(family == ColumnFamily.ROWS ? 4 << 10 : 32 << 10);
        if (family == ColumnFamily.ROWS) {
            table.setFilterPolicy(own(new BloomFilter(10))).setPartitionFilters(true);
        }
        ColumnFamilyOptions familyOptions = own(new ColumnFamilyOptions())
                .setTableFormatConfig(table)
                .setWriteBufferSize(writeBufferBytes(fractionOfQuota(48, family == ColumnFamily.DEFAULT ? MB : 4 * MB)))
                .setArenaBlockSize(fractionOfQuota(48, 4 * MB) / 16)
                .setMaxWriteBufferNumber(2)
                .setTargetFileSizeBase(fractionOfQuota(64, 16 * MB))
                .setMaxBytesForLevelBase(fractionOfQuota(16, 32 * MB))
                .setMaxCompactionBytes(fractionOfQuota(16, 48 * MB))
                .setTtl(0)
                // Small batches are stored as they came, and shrink here, where many share a block.
                .setCompressionType(
                        family == ColumnFamily.ROWS
                                ? CompressionType.LZ4_COMPRESSION
                                : CompressionType.ZSTD_COMPRESSION)
                .setCompressionOptions(own(new CompressionOptions()).setLevel(1));
        if (family == ColumnFamily.ROWS) {
            // Spares most reads the search of the memtable.
            familyOptions.setMemtablePrefixBloomSizeRatio(0.02).setMemtableWholeKeyFiltering(true);
        }
        if (family == ColumnFamily.LOG) {
            // Large batches go to blob files, which compaction does not rewrite: each byte is written twice in all.
            familyOptions.setEnableBlobFiles(true).setMinBlobSize(4 << 10).setBlobFileSize(fractionOfQuota(32, 8 * MB));
        }
        return familyOptions;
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
