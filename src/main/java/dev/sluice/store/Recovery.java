package dev.sluice.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.sluice.store.RecordFile.State;
import dev.sluice.store.Tuning.Mode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Gets the database open, at a start and after a failure, whatever state it is in. One thread at a time uses it. */
final class Recovery {
    private static final Logger LOG = Logger.getLogger(Recovery.class);
    private static final long UNKNOWN = -1;

    private final Folder folder;
    private final Database database;
    private final Space space;
    /** The last write that memory knows of. The disk must come back with that one, and with no later one. */
    private long syncedSequence = UNKNOWN;

    /** A repair has ended, and memory has yet to learn of it. */
    private boolean rebuilt;

    /** While the agent starts, a read that failed would end it. */
    private volatile boolean readsWait = true;

    Recovery(Folder folder, Database database, Space space) {
        this.folder = folder;
        this.database = database;
        this.space = space;
    }

    /**
     * Opens the database, for reading alone if no more can be had.
     *
     * @param onRepair reads anew all that is known of the database
     */
    void reopen(Collection<TopicState> known, Runnable onRepair) {
        try {
            if (readsWait) {
                database.exclusively(() -> {
                    openOrRepair(known);
                    return true;
                });
            } else {
                openOrRepair(known);
            }
            if (rebuilt && database.isWritable()) {
                onRepair.run();
                rebuilt = false;
            }
        } catch (IOException | UncheckedIOException e) {
            space.ballast().release();
            throw Folder.cannotOpen(folder.path(), e);
        } finally {
            space.measure();
        }
    }

    /** A repair can take minutes. From now on reads fail during one, so that the agent goes on answering. */
    void stopHoldingReads() {
        readsWait = false;
    }

    private void openOrRepair(Collection<TopicState> known) throws IOException {
        StoreException trouble = database.trouble();
        String damage = trouble != null && trouble.isDamage() && !rebuilt
                ? trouble.getMessage()
                : database.exclusively(this::openUnlessDamaged).orElse(null);
        if (damage != null) {
            repair(damage, known);
        }
    }

    private Optional<String> openUnlessDamaged() throws IOException {
        shut();
        Optional<String> damage = findDamage(folder).or(this::cutOffLogs);
        if (damage.isPresent()) {
            return damage;
        }
        try {
            openAsFarAsPossible();
            // What a start cannot do without.
            database.get(Family.DEFAULT, Keys.CLOCKS);
            database.get(Family.DEFAULT, Keys.REPAIR_STAMP);
            List.of(Keys.TOPICS, Keys.NOTES, Keys.TABLES, Keys.ROWS_LOST)
                    .forEach(prefix -> database.scanPrefix(Family.DEFAULT, prefix, (key, value) -> true));
        } catch (StoreException e) {
            if (!e.isDamage()) {
                throw e;
            }
            return Optional.of(String.valueOf(e.getMessage()));
        }
        return database.sequence() < syncedSequence ? Optional.of("synced writes are missing") : Optional.empty();
    }

    private void repair(String cause, Collection<TopicState> known) throws IOException {
        shut();
        if (syncedSequence != UNKNOWN) {
            for (Path log : Disk.list(folder.database(), ".log")) {
                readUndoingFailedWrite(log);
            }
        }
        syncedSequence = UNKNOWN;
        if (space.isDiskFull()) {
            space.ballast().release();
        }
        Salvage.run(folder, space.quotaBytes(), cause, known);
        rebuilt = true;
        openAsFarAsPossible();
    }

    private void shut() {
        if (database.isWritable()) {
            syncedSequence = database.sequence();
        }
        database.close();
    }

    private void openAsFarAsPossible() {
        StoreException failure = tryToOpen(Mode.NORMAL);
        if (failure != null && failure.isDiskFull()) {
            space.ballast().release();
            failure = tryToOpen(Mode.NORMAL);
        }
        if (failure != null && failure.isDiskFull()) {
            failure = tryToOpen(Mode.FRUGAL);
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
            database.open(mode);
            return null;
        } catch (StoreException e) {
            return e;
        }
    }

    /** Looks, without RocksDB, for damage to the list of files. RocksDB would delete those that it no longer lists. */
    static Optional<String> findDamage(Folder folder) throws IOException {
        if (Files.exists(folder.salvage())) {
            return Optional.of("an earlier repair was cut off");
        }
        Path current = folder.database().resolve("CURRENT");
        if (!Files.exists(current)) {
            return Disk.list(folder.database(), "").stream()
                    .filter(file -> file.toString().matches(".*\\.(sst|blob|log)"))
                    .findAny()
                    .map(file -> "CURRENT is missing");
        }
        String name = new String(Disk.read(current, 0, 64).array(), ISO_8859_1);
        if (!name.matches("MANIFEST-\\d+\n") || !Files.exists(current.resolveSibling(name.strip()))) {
            return Optional.of("CURRENT names no manifest");
        }
        State manifest = new RecordFile(current.resolveSibling(name.strip()), (record, offset) -> {}).state();
        return manifest.isDamage() ? Optional.of(name.strip() + " fails its checksum") : Optional.empty();
    }

    /** Cuts off a last record that cannot be read. Anything worse is given as the cause for a repair. */
    private Optional<String> cutOffLogs() {
        try {
            List<Path> logs = Disk.list(folder.database(), ".log").stream()
                    .filter(log -> Disk.size(log) > 0)
                    .toList();
            for (Path log : logs) {
                RecordFile file = readUndoingFailedWrite(log);
                if (file.state() == State.SOUND) {
                    continue;
                }
                if (file.state() == State.DAMAGED || !log.equals(logs.get(logs.size() - 1))) {
                    return Optional.of(log.getFileName() + " fails its checksum");
                }
                cutOff(log, file);
            }
            return Optional.empty();
        } catch (IOException e) {
            // A disk that takes no writes may still serve reads.
            tryToOpen(Mode.READ_ONLY);
            throw new UncheckedIOException(e);
        }
    }

    private void cutOff(Path log, RecordFile file) throws IOException {
        long bytes = Files.size(log) - file.soundBytes();
        if (file.state().isDamage()) {
            Damage damage = new Damage(folder);
            damage.keepCopy(log, file.soundBytes());
            damage.report(
                    "the end of " + log.getFileName() + " fails its checksum",
                    List.of("The last " + bytes + " bytes written are lost. Unless a power cut interrupted that write,"
                            + " the messages in it had been acknowledged."));
        } else {
            LOG.infof("Dropped an unfinished write of %d bytes, such as a power cut leaves", bytes);
        }
        Disk.truncate(log, file.soundBytes());
    }

    /** A write whose sync failed may be in the file all the same, though all who asked for it were told otherwise. */
    private RecordFile readUndoingFailedWrite(Path log) throws IOException {
        long[] failedAt = {Long.MAX_VALUE};
        RecordFile file = new RecordFile(log, (record, offset) -> {
            if (syncedSequence != UNKNOWN && Edit.firstSequence(record) > syncedSequence) {
                failedAt[0] = Math.min(failedAt[0], offset);
            }
        });
        if (failedAt[0] == Long.MAX_VALUE) {
            return file;
        }
        Disk.truncate(log, failedAt[0]);
        return readUndoingFailedWrite(log);
    }
}
