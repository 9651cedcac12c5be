package dev.sluice.store;

import dev.sluice.message.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;

/** The store's folder, held by one agent. Its format is checked before RocksDB may touch anything in it. */
final class Folder implements AutoCloseable {
    private final Path path;
    private final FileChannel format;

    private Folder(Path path, FileChannel format) {
        this.path = path;
        this.format = format;
    }

    static Folder claim(Path path) {
        try {
            Files.createDirectories(path.toAbsolutePath().resolve("..").normalize());
            Files.createDirectories(
                    path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            Folder folder = new Folder(
                    path,
                    FileChannel.open(
                            path.resolve("FORMAT"),
                            StandardOpenOption.CREATE,
                            StandardOpenOption.READ,
                            StandardOpenOption.WRITE));
            try {
                folder.lock();
                folder.checkFormat();
            } catch (IOException | RuntimeException e) {
                folder.close();
                throw e;
            }
            return folder;
        } catch (IOException e) {
            throw new StoreException("cannot open the store in " + path + ": " + e, e);
        }
    }

    private void lock() throws IOException {
        try {
            if (format.tryLock() == null) {
                throw new OverlappingFileLockException();
            }
        } catch (OverlappingFileLockException e) {
            throw new StoreException("another agent is using the store in " + path, e);
        }
    }

    private void checkFormat() throws IOException {
        String expected = Integer.toString(Store.FORMAT_VERSION);
        ByteBuffer content = ByteBuffer.allocate(16);
        format.read(content, 0);
        // Trimming also takes off the zeros that a power cut can leave in a new file.
        String found =
                StandardCharsets.US_ASCII.decode(content.flip()).toString().trim();
        if (found.isEmpty()) {
            format.write(StandardCharsets.US_ASCII.encode(expected + "\n"), 0);
            format.force(true);
            Files.createDirectories(database());
            // RocksDB syncs its own folder, but not the entries that lead to it.
            for (Path folder = path.toRealPath();
                    folder != null && Files.isWritable(folder);
                    folder = folder.getParent()) {
                try (FileChannel entries = FileChannel.open(folder)) {
                    entries.force(true);
                }
            }
        } else if (!found.equals(expected)) {
            throw new StoreException("the store in " + path + " has format " + Text.quote(found)
                    + ", and this version of Sluice reads format " + expected + "; use a newer Sluice");
        }
    }

    Path database() {
        return path.resolve("db");
    }

    Path libraries() {
        return path.resolve("lib");
    }

    @Override
    public void close() {
        try {
            format.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
