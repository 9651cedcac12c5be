package dev.sluice.store.backup;

import dev.sluice.store.disk.DiskFiles;
import dev.sluice.store.disk.FormatFile;
import dev.sluice.store.disk.StoreException;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A checkpoint of the database, which is read piece by piece as a zip archive of a store. Each file is deleted as soon
 * as it has been read. The oldest come first, since those are the ones that the database is likely to delete.
 * Thread-safe.
 */
public final class BackupArchive implements AutoCloseable {
    public static final String MEDIA_TYPE = "application/zip";

    private final Queue<Path> files;
    private final Runnable checkRoom;
    private final Runnable onClose;
    private final ByteArrayOutputStream piece = new ByteArrayOutputStream();
    private final ZipOutputStream zip = new ZipOutputStream(piece);
    private InputStream unread = InputStream.nullInputStream();
    private boolean complete;
    private boolean closed;

    BackupArchive(Path checkpoint, Runnable checkRoom, Runnable onClose) {
        this.files = new ArrayDeque<>(DiskFiles.list(checkpoint, ""));
        this.checkRoom = checkRoom;
        this.onClose = onClose;
        // The files are compressed already.
        zip.setLevel(Deflater.NO_COMPRESSION);
    }

    /** Returns about this many more bytes of the archive, or null at its end. */
    public synchronized byte @Nullable [] next(int bytes) {
        if (closed) {
            throw new StoreException("the backup was stopped");
        }
        if (complete) {
            return null;
        }
        piece.reset();
        try {
            while (piece.size() < bytes && !complete) {
                byte[] content = unread.readNBytes(bytes);
                if (content.length > 0) {
                    zip.write(content);
                } else {
                    startNextEntry();
                }
            }
        } catch (IOException e) {
            throw new StoreException("the backup failed: " + e.getMessage(), e);
        }
        return piece.toByteArray();
    }

    private void startNextEntry() throws IOException {
        unread.close();
        checkRoom.run();
        Path file = files.poll();
        if (file != null) {
            zip.putNextEntry(new ZipEntry(BackupFolder.DATABASE + "/" + file.getFileName()));
            unread = new FileInputStream(file.toFile());
            Files.delete(file);
        } else {
            // This entry comes last, so that it shows that the archive is complete.
            zip.putNextEntry(new ZipEntry(FormatFile.NAME));
            zip.write(FormatFile.content(FormatFile.CURRENT_VERSION));
            zip.close();
            complete = true;
        }
    }

    /** It may block for the disk. */
    @Override
    public synchronized void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            unread.close();
            zip.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            onClose.run();
        }
    }
}
