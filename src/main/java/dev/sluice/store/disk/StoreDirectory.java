package dev.sluice.store.disk;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import org.jboss.logging.Logger;

/** The store's directory, locked by one process. Its format is checked before RocksDB opens anything in it. */
public final class StoreDirectory implements AutoCloseable {

    private static final Logger LOG = Logger.getLogger(StoreDirectory.class);

    private static final Set<String> OWN_NAMES = Set.of(
            "FORMAT", "db", "lib", "reserve", "damaged", "salvage", "backup-in-progress", "discarded", "lost+found");

    private final Path path;
    private final FormatFile format;

    private StoreDirectory(Path path, FormatFile format) {
        this.path = path;
        this.format = format;
    }

    public static StoreDirectory open(Path path) {
        try {
            Files.createDirectories(path.toAbsolutePath().resolve("..").normalize());
            DiskFiles.createPrivate(path);
            return new StoreDirectory(path, FormatFile.open(path, false));
        } catch (IOException e) {
            throw StoreException.cannotOpen(path, e);
        }
    }

    /**
     * Opens an existing store without writing anything, so that it may be on a read-only mount. Agents are locked out.
     */
    public static StoreDirectory openReadOnly(Path path) {
        requireStore(path);
        try {
            return new StoreDirectory(path, FormatFile.open(path, true));
        } catch (IOException e) {
            throw StoreException.cannotOpen(path, e);
        }
    }

    /** Refuses a folder without a store, and a store that would look empty only because this user may not read it. */
    public static void requireStore(Path path) {
        Path database = path.resolve("db");
        if (!Files.exists(FormatFile.in(path)) || (Files.exists(database) && !Files.isReadable(database))) {
            throw new StoreException("there is no store in " + path.toAbsolutePath() + ", or it is another user's");
        }
    }

    /**
     * Creates what an agent needs in the directory. Commands do not call this, because another user may be running
     * them.
     */
    public void prepare() {
        try {
            create();
            makePrivate();
            DiskFiles.delete(discarded());
            DiskFiles.delete(backup());
        } catch (IOException e) {
            throw StoreException.cannotOpen(path, e);
        }
    }

    private void create() throws IOException {
        if (!format.wasCurrent() || !Files.exists(database())) {
            DiskFiles.createPrivate(database());
            // RocksDB syncs its own directory, but not the parent directories.
            DiskFiles.syncWithParents(path);
        }
    }

    /**
     * Restricts access to the owner. If the directory also has other files, only {@code db/}, with the messages, is
     * restricted.
     */
    private void makePrivate() throws IOException {
        boolean alone = DiskFiles.list(path, "").stream()
                .allMatch(entry -> OWN_NAMES.contains(entry.getFileName().toString()));
        for (Path directory : alone ? List.of(database(), path) : List.of(database())) {
            try {
                Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx------"));
            } catch (FileSystemException e) {
                LOG.debugf("%s belongs to another user, or its file system has no permissions", directory);
            }
        }
    }

    /** Deletes a file or subdirectory atomically, by renaming it first. */
    public void discard(Path part) throws IOException {
        DiskFiles.delete(discarded());
        if (Files.exists(part)) {
            DiskFiles.move(part, discarded());
            DiskFiles.delete(discarded());
        }
    }

    public Path path() {
        return path;
    }

    public FormatFile format() {
        return format;
    }

    public Path database() {
        return path.resolve("db");
    }

    public Path libraries() {
        return path.resolve("lib");
    }

    public Path reserveFile() {
        return path.resolve("reserve");
    }

    public Path damaged() {
        return path.resolve("damaged");
    }

    /** Returns where a damaged database is kept while a new one is built from it. */
    public Path salvage() {
        return path.resolve("salvage");
    }

    /** Returns where a running backup keeps its links to the database's files. */
    public Path backup() {
        return path.resolve("backup-in-progress");
    }

    private Path discarded() {
        return path.resolve("discarded");
    }

    /** Returns the size of the disk. A file system that does not report its size counts as unlimited. */
    long diskBytes() {
        long bytes = path.toFile().getTotalSpace();
        return bytes > 0 ? bytes : Long.MAX_VALUE / 2;
    }

    long freeDiskBytes() {
        long bytes = path.toFile().getUsableSpace();
        return bytes > 0 || path.toFile().getTotalSpace() > 0 ? bytes : diskBytes();
    }

    @Override
    public void close() {
        format.close();
    }
}
