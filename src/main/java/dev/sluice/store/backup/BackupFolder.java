package dev.sluice.store.backup;

import dev.sluice.message.internal.text.Text;
import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.FormatFile;
import dev.sluice.store.disk.StoreDirectory;
import dev.sluice.store.disk.StoreException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/**
 * Writes a backup into a folder. Until all files are synced, the folder's {@code FORMAT} marks it as unfinished, so
 * that a part of a backup is never taken for a store. Closing an unfinished backup deletes its files.
 */
public final class BackupFolder implements AutoCloseable {
    static final String DATABASE = "db";

    private static final Pattern DATABASE_ENTRY = Pattern.compile(DATABASE + "/\\w[\\w.-]*");
    private static final String SALVAGE = "salvage";
    private static final int BUFFER_BYTES = 256 << 10;

    private final Path folder;
    private final FormatFile format;
    private long bytes;
    private boolean finished;

    private BackupFolder(Path folder, FormatFile format) {
        this.folder = folder;
        this.format = format;
    }

    /** Refuses a folder unless it is outside any store, and is new, empty, or holds an unfinished backup. */
    public static void check(Path folder) throws IOException {
        refuseInsideStore(folder);
        if (Files.exists(folder) && !isFree(folder)) {
            throw new StoreException(folder + " is not an empty folder; a backup never overwrites anything");
        }
    }

    public static BackupFolder create(Path folder) throws IOException {
        check(folder);
        DiskFiles.createPrivate(folder);
        BackupFolder backup = new BackupFolder(folder, FormatFile.startBackup(folder));
        backup.deleteFiles();
        DiskFiles.sync(folder);
        return backup;
    }

    private static void refuseInsideStore(Path folder) throws IOException {
        Path existing = folder.toAbsolutePath();
        while (!Files.exists(existing)) {
            existing = Objects.requireNonNull(existing.getParent());
        }
        Path real = existing.toRealPath();
        for (Path outer = Files.exists(folder) ? real.getParent() : real; outer != null; outer = outer.getParent()) {
            if (Files.exists(FormatFile.in(outer)) && Files.exists(outer.resolve(DATABASE))) {
                throw new StoreException(folder + " is inside the store " + outer + "; choose a folder outside it");
            }
        }
    }

    private static boolean isFree(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            return false;
        }
        try (Stream<Path> entries = Files.list(folder)) {
            // A backup that was killed at its very start has left an empty FORMAT.
            return FormatFile.isUnfinishedBackup(folder)
                    || entries.allMatch(entry -> entry.endsWith("lost+found")
                            || (entry.endsWith(FormatFile.NAME) && DiskFiles.size(entry) == 0));
        }
    }

    /** Fills the folder from a running agent's {@link BackupArchive}, and returns the backup's size. */
    public long unpack(InputStream archive) throws IOException {
        try (InputStream buffered = new BufferedInputStream(archive, BUFFER_BYTES);
                ZipInputStream zip = new ZipInputStream(buffered)) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                if (entry.getName().equals(FormatFile.NAME)) {
                    byte[] version = zip.readNBytes(16);
                    buffered.transferTo(OutputStream.nullOutputStream());
                    return finish(version);
                }
                if (!DATABASE_ENTRY.matcher(entry.getName()).matches()) {
                    throw new StoreException(
                            "the agent sent " + Text.quote(entry.getName()) + ", which is no file of a store");
                }
                write(entry.getName(), zip);
            }
        }
        throw new EOFException("the agent's answer ended too early");
    }

    /** Fills the folder from the store of a stopped agent, which keeps its format, and returns the backup's size. */
    public long copy(StoreDirectory store) throws IOException {

        for (String part : List.of(DATABASE, SALVAGE)) {
            for (Path file : DiskFiles.list(store.path().resolve(part), "")) {
                try (InputStream in = Files.newInputStream(file)) {
                    write(part + "/" + file.getFileName(), in);
                }
            }
        }
        return finish(FormatFile.content(store.format().version()));
    }

    private void write(String name, InputStream content) throws IOException {
        Path file = folder.resolve(name);
        DiskFiles.createPrivate(Objects.requireNonNull(file.getParent()));
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(file), BUFFER_BYTES)) {
            bytes += content.transferTo(out);
        }
        DiskFiles.sync(file);
    }

    private long finish(byte[] formatContent) throws IOException {
        for (Path part : List.of(folder.resolve(DATABASE), folder.resolve(SALVAGE))) {
            if (Files.exists(part)) {
                DiskFiles.sync(part);
            }
        }
        DiskFiles.syncWithParents(folder);
        format.overwrite(formatContent);
        finished = true;
        return bytes;
    }

    private void deleteFiles() throws IOException {
        DiskFiles.delete(folder.resolve(DATABASE));
        DiskFiles.delete(folder.resolve(SALVAGE));
    }

    @Override
    public void close() throws IOException {
        try (format) {
            if (!finished) {
                deleteFiles();
            }
        }
    }
}
