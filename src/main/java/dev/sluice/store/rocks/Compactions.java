package dev.sluice.store.rocks;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.LiveFileMetaData;

/** Runs the compactions that the store asks for. Thread-safe. */
public final class Compactions {
    private final Database database;
    private final CompactionOptions options;

    public Compactions(Database database) {
        this.database = database;
        this.options = database.lifecycle().compactionOptions();
    }

    /** Compacts a range, which frees the space of its deleted keys. Null bounds mean the whole family. */
    public void compact(ColumnFamily family, byte @Nullable [] from, byte @Nullable [] to) {
        run(options.usual, family, from, to);
    }

    /** Compacts a whole family, including the files that have nothing to be merged with. */
    void rewrite(ColumnFamily family) {
        run(options.forced, family, null, null);
    }

    /**
     * Frees what {@link #compact} can leave behind. If one file ends with the delete of the key with which another one
     * begins, RocksDB sees no overlap. It moves both to the last level as they are, where the value would stay for good.
     */
    public void mergeFilesThatShareAKey(ColumnFamily family) {
        byte[] name = family.storedName().getBytes(StandardCharsets.US_ASCII);
        Set<ByteBuffer> boundaries = new HashSet<>();
        List<byte[]> shared = new ArrayList<>();
        database.withDatabase("compact", rocks -> {
            for (LiveFileMetaData file : rocks.getLiveFilesMetaData()) {
                if (file.level() > 0 && Arrays.equals(file.columnFamilyName(), name)) {
                    Stream.of(file.smallestKey(), file.largestKey())
                            .map(ByteBuffer::wrap)
                            .distinct()
                            .filter(key -> !boundaries.add(key))
                            .forEach(key -> shared.add(key.array()));
                }
            }
        });
        shared.forEach(key -> run(options.forced, family, key, key));
    }

    private void run(CompactRangeOptions how, ColumnFamily family, byte @Nullable [] from, byte @Nullable [] to) {
        database.withDatabase("compact", rocks -> rocks.compactRange(database.handle(family), from, to, how));
    }
}
