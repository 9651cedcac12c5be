package dev.sluice.store.repair;

import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.KeyValueView;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.RocksOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads the database of a stopped agent, and continues past damage. It reads through RocksDB for as long as that works,
 * and from then on through a {@link SalvageView}. It changes no file. Not thread-safe.
 */
public final class ReadOnlyDatabase implements KeyValueView, AutoCloseable {
    private final Database database;
    private final SalvageView salvage;
    private final Set<String> damage = new LinkedHashSet<>();

    /** The native libraries must be loaded. */
    public ReadOnlyDatabase(StoreDirectory directory) {
        database = new Database(directory.database(), Long.MAX_VALUE);
        salvage = new SalvageView(directory, damage::add);

        try {
            Recovery.findDamage(directory).ifPresent(damage::add);
            checkWriteAheadLogs(directory);
            if (damage.isEmpty() && Files.exists(directory.database().resolve("CURRENT"))) {
                database.lifecycle().open(RocksOptions.Mode.READ_ONLY);
            }
        } catch (IOException | StoreException e) {
            damage.add(String.valueOf(e.getMessage()));
        }
    }

    /** RocksDB would silently ignore all writes after a damaged one. Only the very last write may be unfinished. */
    private void checkWriteAheadLogs(StoreDirectory directory) throws IOException {
        List<Path> logs = Recovery.writeAheadLogs(directory);
        for (Path log : logs) {
            WalReader.State state = WalReader.check(log).state();
            if (log.equals(logs.get(logs.size() - 1)) ? state.isDamage() : state != WalReader.State.INTACT) {
                damage.add(log.getFileName() + " fails its checksum");
            }
        }
    }

    /** Returns a sentence for each damage that the reads so far have found. */
    public List<String> damage() {
        return List.copyOf(damage);
    }

    /** Reads every block of every .sst file, also of those that no scan has needed. */
    public void verifyChecksums() {
        readUnlessDamaged(database::verifyChecksums);
    }

    @Override
    public byte @Nullable [] get(ColumnFamily family, byte[] key) {
        byte[][] value = new byte[1][];
        return readUnlessDamaged(() -> value[0] = database.get(family, key)) ? value[0] : salvage.get(family, key);
    }

    @Override
    public void scan(ColumnFamily family, byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
        byte[][] unread = {from};
        boolean complete = readUnlessDamaged(() -> database.scan(family, from, to, (key, value) -> {
            unread[0] = Keys.successor(key);
            return visitor.test(key, value);
        }));
        if (!complete) {
            salvage.scan(family, unread[0], to, visitor);
        }
    }

    /** Returns whether RocksDB has done the read. */
    private boolean readUnlessDamaged(Runnable read) {
        if (!damage.isEmpty() || !database.lifecycle().isIn(RocksOptions.Mode.READ_ONLY)) {
            return false;
        }
        try {
            read.run();
            return true;
        } catch (StoreException e) {
            damage.add(String.valueOf(e.getMessage()));
            return false;
        }
    }

    @Override
    public void close() {
        database.close();
    }
}
