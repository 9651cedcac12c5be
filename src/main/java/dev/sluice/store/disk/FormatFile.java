package dev.sluice.store.disk;

import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import org.jboss.logging.Logger;

/**
 * The file {@code FORMAT}, which names the format of the store, and whose lock keeps other processes out.
 *
 * <p>Format 2 only adds to format 1: new keys, flags and column families. So an upgrade rewrites no record, and needs
 * neither time nor space. It consists of two steps, each of which is atomic and is repeated after a crash: this file is
 * overwritten and synced, so that older versions refuse the store, and then RocksDB creates the missing column
 * families.
 */
public final class FormatFile implements AutoCloseable {
    public static final String NAME = "FORMAT";
    public static final int CURRENT_VERSION = 2;

    private static final Logger LOG = Logger.getLogger(FormatFile.class);
    private static final int OLDEST_VERSION = 1;

    /** Stands in place of the version while a backup is being written. */
    private static final int UNFINISHED_BACKUP = 0;

    private final Path store;
    private final FileChannel channel;
    private final byte[] contentAtOpening;
    private int version;
    private boolean upgraded;

    private FormatFile(Path store, FileChannel channel, boolean shared) throws IOException {
        this.store = store;
        this.channel = channel;
        lock(shared);
        contentAtOpening = Channels.newInputStream(channel).readNBytes(16);
    }

    /** Locks the file, and checks the format. Any number of processes may have it open read-only at the same time. */
    static FormatFile open(Path store, boolean readOnly) throws IOException {
        return open(store, readOnly, file -> file.version = file.parseVersion());
    }

    /** Locks the file in the folder of a backup, and marks that as unfinished until the next {@link #overwrite}. */
    public static FormatFile startBackup(Path folder) throws IOException {
        return open(folder, false, file -> file.overwrite(content(UNFINISHED_BACKUP)));
    }

    private interface FirstStep {
        void run(FormatFile file) throws IOException;
    }

    private static FormatFile open(Path store, boolean readOnly, FirstStep step) throws IOException {
        FileChannel channel = readOnly
                ? FileChannel.open(in(store), StandardOpenOption.READ)
                : FileChannel.open(
                        in(store), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE);
        try {
            FormatFile file = new FormatFile(store, channel, readOnly);
            step.run(file);
            return file;
        } catch (IOException | RuntimeException e) {
            channel.close();
            throw e;
        }
    }

    /** Returns the file's path in a store. */
    public static Path in(Path store) {
        return store.resolve(NAME);
    }

    /** The version is written twice, so that a flipped bit is not mistaken for a newer format. */
    public static byte[] content(int version) {
        return (version + "\n").repeat(2).getBytes(StandardCharsets.US_ASCII);
    }

    public static boolean isUnfinishedBackup(Path folder) throws IOException {
        return Files.exists(in(folder))
                && Arrays.equals(DiskFiles.read(in(folder), 0, 16).array(), content(UNFINISHED_BACKUP));
    }

    private void lock(boolean shared) throws IOException {
        try {
            if (channel.tryLock(0, Long.MAX_VALUE, shared) == null) {
                throw new OverlappingFileLockException();
            }
        } catch (OverlappingFileLockException e) {
            throw new StoreException("another agent is using the store in " + store, e);
        }
    }

    private int parseVersion() {
        if (Arrays.equals(contentAtOpening, content(UNFINISHED_BACKUP))) {
            throw new StoreException(store + " holds a backup that was not finished; take the backup again");
        }
        List<String> versions = List.of(new String(contentAtOpening, StandardCharsets.ISO_8859_1)
                .replaceAll("\\D+", " ")
                .strip()
                .split(" ", -1));
        for (int known = CURRENT_VERSION; known >= OLDEST_VERSION; known--) {
            if (versions.contains(Integer.toString(known))) {
                return known;
            }
        }
        if (versions.contains("")) {
            return CURRENT_VERSION;
        }
        throw new StoreException("the store in " + store + " has format " + Text.quote(versions.get(0))
                + ", and this version of Sluice reads formats up to " + CURRENT_VERSION + "; use a newer Sluice");
    }

    public synchronized int version() {
        return version;
    }

    /** Returns whether an agent of this version had used the store before it was opened. */
    boolean wasCurrent() {
        return Arrays.equals(contentAtOpening, content(CURRENT_VERSION));
    }

    /** Marks the store with the current format. This must succeed before the database is opened for writing. */
    public synchronized void upgrade() {
        if (upgraded) {
            return;
        }
        try {
            if (wasCurrent()) {
                // An earlier agent may have been killed between its write and its sync.
                channel.force(true);
            } else {
                overwrite(content(CURRENT_VERSION));
            }
        } catch (IOException e) {
            throw StoreException.cannotOpen(store, e);
        }
        if (version < CURRENT_VERSION) {
            LOG.infof("Upgraded the store from format %d to %d, which older versions refuse", version, CURRENT_VERSION);
        }
        version = CURRENT_VERSION;
        upgraded = true;
    }

    /** Writes in place, because that needs no free block, and because a new file would not have the lock. */
    public void overwrite(byte[] content) throws IOException {
        channel.write(ByteBuffer.wrap(content), 0);
        channel.truncate(content.length).force(true);
    }

    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
