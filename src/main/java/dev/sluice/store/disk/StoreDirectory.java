package dev.sluice.store.disk;

import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import org.jboss.logging.Logger;

/** The store's directory, locked by one process. Its format is checked before RocksDB opens anything in it. */
public final class StoreDirectory implements AutoCloseable {
    public static final int FORMAT_VERSION = 1;

    private static final Logger LOG = Logger.getLogger(StoreDirectory.class);
    /** The version is written twice, so that a flipped bit is not mistaken for a newer format. */
    private static final String FORMAT = (FORMAT_VERSION + "\n").repeat(2);

    private static final Set<String> OWN_NAMES =
            Set.of("FORMAT", "db", "lib", "reserve", "damaged", "salvage", "discarded", "lost+found");

    private final Path path;
    private final FileChannel formatFile;

    private StoreDirectory(Path path, FileChannel formatFile) {
        this.path = path;
        this.formatFile = formatFile;
    }

    public static StoreDirectory open(Path path) {
        try {
            Files.createDirectories(path.toAbsolutePath().resolve("..").normalize());
            DiskFiles.createPrivate(path);
            StoreDirectory directory = new StoreDirectory(
                    path,
                    FileChannel.open(
                            path.resolve("FORMAT"),
                            StandardOpenOption.CREATE,
                            StandardOpenOption.READ,
                            StandardOpenOption.WRITE));
            try {
                directory.lock();
                directory.checkFormat();
            } catch (IOException | RuntimeException e) {
                directory.close();
                throw e;
            }
            return directory;
        } catch (IOException e) {
            throw cannotOpen(path, e);
        }
    }

    public static StoreException cannotOpen(Path path, Throwable cause) {
        return new StoreException("cannot open the store in " + path + ": " + cause, cause);
    }

    private void lock() throws IOException {
        try {
            if (formatFile.tryLock() == null) {
                throw new OverlappingFileLockException();
            }
        } catch (OverlappingFileLockException e) {
            throw new StoreException("another agent is using the store in " + path, e);
        }
    }

    private String readFormat() throws IOException {
        ByteBuffer content = ByteBuffer.allocate(16);
        formatFile.read(content, 0);
        return StandardCharsets.ISO_8859_1.decode(content.flip()).toString();
    }

    private void checkFormat() throws IOException {
        List<String> versions =
                List.of(readFormat().replaceAll("\\D+", " ").strip().split(" ", -1));
        if (!versions.contains(Integer.toString(FORMAT_VERSION)) && !versions.contains("")) {
            throw new StoreException("the store in " + path + " has format " + Text.quote(versions.get(0))
                    + ", and this version of Sluice reads format " + FORMAT_VERSION + "; use a newer Sluice");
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
        } catch (IOException e) {
            throw cannotOpen(path, e);
        }
    }

    private void create() throws IOException {
        if (!readFormat().equals(FORMAT) || !Files.exists(database())) {
            formatFile.write(StandardCharsets.US_ASCII.encode(FORMAT), 0);
            formatFile.truncate(FORMAT.length()).force(true);
            DiskFiles.createPrivate(database());
            // RocksDB syncs its own directory, but not the parent directories.
            for (Path directory = path.toRealPath();
                    directory != null && Files.isWritable(directory);
                    directory = directory.getParent()) {
                DiskFiles.sync(directory);
            }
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
        try {
            formatFile.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
