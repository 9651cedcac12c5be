package dev.sluice.store.repair;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.repair.WalReader.State;
import dev.sluice.store.rocks.ColumnFamily;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.Keys;
import dev.sluice.store.rocks.RocksOptions.Mode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Opens the database, at a start and after a failure, and repairs it if necessary. One thread at a time may use it. */
public final class Recovery {
    private static final Logger LOG = Logger.getLogger(Recovery.class);
    private static final long UNKNOWN = -1;

    private final StoreDirectory directory;
    private final Database database;
    private final DiskQuota quota;
    /** The sequence number of the last successful write. A reopened database must end with exactly that write. */
    private long syncedSequence = UNKNOWN;

    /** Set from the end of a repair until the state in memory has been reloaded. */
    private boolean rebuilt;

    /** While the agent starts, reads wait for a repair, because a failed read would end the start. */
    private volatile boolean readsWait = true;

    public Recovery(StoreDirectory directory, Database database, DiskQuota quota) {
        this.directory = directory;
        this.database = database;
        this.quota = quota;
    }

    /**
     * Opens the database. If it cannot be written, it is opened read-only.
     *
     * @param known the topics as a running agent has them
     * @param onWritable reloads the state in memory, and is told whether the database was repaired
     */
    public void reopen(Collection<TopicState> known, Consumer<Boolean> onWritable) {
        try {
            if (readsWait) {
                database.lifecycle().exclusively(() -> {
                    openOrRepair(known);
                    return true;
                });
            } else {
                openOrRepair(known);
            }
            if (database.lifecycle().isWritable()) {
                onWritable.accept(rebuilt);
                rebuilt = false;
            }
        } catch (IOException | UncheckedIOException e) {
            quota.reserveFile().release();
            throw StoreException.cannotOpen(directory.path(), e);
        } finally {
            quota.measure();
        }
    }

    /**
     * From now on reads fail during a repair instead of waiting. A repair can take minutes, and the agent must answer.
     */
    public void stopBlockingReads() {
        readsWait = false;
    }

    private void openOrRepair(Collection<TopicState> known) throws IOException {
        StoreException failure = database.failure();
        String damage = failure != null && failure.isDamage() && !rebuilt
                ? failure.getMessage()
                : database.lifecycle().exclusively(this::openUnlessDamaged).orElse(null);
        if (damage != null) {
            repair(damage, known);
        }
    }

    private Optional<String> openUnlessDamaged() throws IOException {
        closeDatabase();
        Optional<String> damage = findDamage(directory).or(this::truncateWriteAheadLogs);
        if (damage.isPresent()) {
            return damage;
        }
        try {
            openAsFarAsPossible();
            // Reads the records that a start needs, so that damage in them is found now.
            database.get(ColumnFamily.DEFAULT, Keys.CLOCK);
            database.get(ColumnFamily.DEFAULT, Keys.REPAIR_STAMP);
            List.of(Keys.TOPICS, Keys.TRANSACTION_TOPICS, Keys.CONNECTOR_STATE, Keys.TABLES, Keys.ROWS_LOST)
                    .forEach(prefix -> database.scanPrefix(ColumnFamily.DEFAULT, prefix, (key, value) -> true));
        } catch (StoreException e) {
            if (!e.isDamage()) {
                throw e;
            }
            return Optional.of(String.valueOf(e.getMessage()));
        }
        return database.latestSequence() < syncedSequence ? Optional.of("synced writes are missing") : Optional.empty();
    }

    private void repair(String cause, Collection<TopicState> known) throws IOException {
        closeDatabase();
        if (syncedSequence != UNKNOWN) {
            for (Path log : DiskFiles.list(directory.database(), ".log")) {
                readUndoingFailedWrite(log);
            }
        }
        syncedSequence = UNKNOWN;
        if (quota.isDiskFull()) {
            quota.reserveFile().release();
        }
        directory.format().upgrade();
        DatabaseRebuilder.run(directory, quota.quotaBytes(), cause, known);
        rebuilt = true;
        openAsFarAsPossible();
    }

    private void closeDatabase() {
        if (database.lifecycle().isWritable()) {
            syncedSequence = database.latestSequence();
        }
        database.close();
    }

    private void openAsFarAsPossible() {
        StoreException failure = tryToOpen(Mode.NORMAL);
        if (failure != null && failure.isDiskFull()) {
            quota.reserveFile().release();
            failure = tryToOpen(Mode.NORMAL);
        }
        if (failure != null && failure.isDiskFull()) {
            failure = tryToOpen(Mode.NO_FLUSH);
        }
        if (failure != null) {
            if (failure.isDamage() || tryToOpen(Mode.READ_ONLY) != null) {
                throw failure;
            }
            database.fail(failure);
        }
    }

    private @Nullable StoreException tryToOpen(Mode mode) {
        try {
            if (mode != Mode.READ_ONLY) {
                directory.format().upgrade();
            }
            database.lifecycle().open(mode);
            return null;
        } catch (StoreException e) {
            return e;
        }
    }

    /** Checks the manifest without RocksDB, which would delete any files that a damaged manifest no longer lists. */
    static Optional<String> findDamage(StoreDirectory directory) throws IOException {
        if (Files.exists(directory.salvage())) {
            return Optional.of("an earlier repair was cut off");
        }
        Path current = directory.database().resolve("CURRENT");
        if (!Files.exists(current)) {
            return DiskFiles.list(directory.database(), "").stream()
                    .filter(file -> file.toString().matches(".*\\.(sst|blob|log)"))
                    .findAny()
                    .map(file -> "CURRENT is missing");
        }
        String name = new String(DiskFiles.read(current, 0, 64).array(), ISO_8859_1);
        if (!name.matches("MANIFEST-\\d+\n") || !Files.exists(current.resolveSibling(name.strip()))) {
            return Optional.of("CURRENT names no manifest");
        }
        State manifest = WalReader.check(current.resolveSibling(name.strip())).state();
        return manifest.isDamage() ? Optional.of(name.strip() + " fails its checksum") : Optional.empty();
    }

    /** Returns the write-ahead logs that are not empty, oldest first. */
    static List<Path> writeAheadLogs(StoreDirectory directory) {
        return DiskFiles.list(directory.database(), ".log").stream()
                .filter(log -> DiskFiles.size(log) > 0)
                .toList();
    }

    /**
     * Truncates an unreadable last record. For any worse damage, returns the cause, so that the database is repaired.
     */
    private Optional<String> truncateWriteAheadLogs() {
        try {
            List<Path> logs = writeAheadLogs(directory);
            for (Path log : logs) {
                WalReader file = readUndoingFailedWrite(log);
                if (file.state() == State.INTACT) {
                    continue;
                }
                if (file.state() == State.DAMAGED || !log.equals(logs.get(logs.size() - 1))) {
                    return Optional.of(log.getFileName() + " fails its checksum");
                }
                truncate(log, file);
            }
            return Optional.empty();
        } catch (IOException e) {
            // A disk that cannot be written may still be readable.
            tryToOpen(Mode.READ_ONLY);
            throw new UncheckedIOException(e);
        }
    }

    private void truncate(Path log, WalReader file) throws IOException {
        long bytes = Files.size(log) - file.intactBytes();
        if (file.state().isDamage()) {
            DamageReports damageReports = new DamageReports(directory);
            damageReports.preserveCopy(log, file.intactBytes());
            damageReports.report(
                    "the end of " + log.getFileName() + " fails its checksum",
                    List.of("The last " + bytes + " bytes written are lost. Unless a power cut interrupted that write,"
                            + " the messages in it had been acknowledged."));
        } else {
            LOG.infof("Dropped an unfinished write of %d bytes, such as a power cut leaves", bytes);
        }
        DiskFiles.truncate(log, file.intactBytes());
    }

    /**
     * Reads a write-ahead log, and first removes any write whose sync failed. Such a write may be in the file although
     * its senders were told that it was not stored.
     */
    private WalReader readUndoingFailedWrite(Path log) throws IOException {
        long[] failedAt = {Long.MAX_VALUE};
        WalReader file = new WalReader(log, Long.BYTES, (record, offset) -> {
            if (syncedSequence != UNKNOWN && Mutation.firstSequence(record) > syncedSequence) {
                failedAt[0] = Math.min(failedAt[0], offset);
            }
        });
        if (failedAt[0] == Long.MAX_VALUE) {
            return file;
        }
        DiskFiles.truncate(log, failedAt[0]);
        return readUndoingFailedWrite(log);
    }
}
