package dev.sluice.store.backup;

import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.DiskQuota;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.disk.StoreException;
import dev.sluice.store.rocks.Checkpoints;
import dev.sluice.store.rocks.Database;
import dev.sluice.store.rocks.RocksOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jboss.logging.Logger;

/** Takes backups of a running store, one at a time. Thread-safe. */
public final class Backups {
    private static final Logger LOG = Logger.getLogger(Backups.class);

    private final StoreDirectory directory;
    private final Database database;
    private final DiskQuota quota;
    private final AtomicBoolean running = new AtomicBoolean();

    public Backups(StoreDirectory directory, Database database, DiskQuota quota) {
        this.directory = directory;
        this.database = database;
        this.quota = quota;
    }

    /** Fixes the content of a backup, and returns it, unless another one is running. It blocks for a flush. */
    public Optional<BackupArchive> start() {
        if (database.failure() != null || !database.lifecycle().isIn(RocksOptions.Mode.NORMAL)) {
            throw new StoreException(
                    "the store's disk is full or failing, so stop the agent, and then take the backup");
        }
        if (running.getAndSet(true)) {
            return Optional.empty();
        }
        try {
            DiskFiles.delete(directory.backup());
            Path copy = DiskFiles.createPrivate(directory.backup())
                    .resolve(directory.database().getFileName());
            Checkpoints.create(database, copy);
            return Optional.of(new BackupArchive(copy, this::checkRoom, this::finish));
        } catch (IOException | RuntimeException e) {
            finish();
            throw new StoreException("the backup could not be started: " + e.getMessage(), e);
        }
    }

    /**
     * The files that the backup has yet to send stay on disk after the database has deleted them. Senders are refused
     * when that fills the store, but the room that a full store needs to drain must stay free.
     */
    private void checkRoom() {
        if (quota.roomBytes() < -quota.reserveBytes() / 2
                && DiskFiles.unsharedSize(directory.backup()) > quota.reserveBytes() / 4) {
            throw new StoreException("the backup was stopped, because the store needs the space that it takes");
        }
    }

    private void finish() {
        try {
            DiskFiles.delete(directory.backup());
        } catch (IOException e) {
            LOG.warnf("The files of a backup stay until the next backup or start: %s", e);
        } finally {
            running.set(false);
        }
        quota.measure();
    }
}
