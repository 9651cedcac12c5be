package dev.sluice.store.disk;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/** File operations that the store performs without RocksDB. */
public final class DiskFiles {
    private static final int CRC_MASK = 0xa282ead8;

    private DiskFiles() {}

    /** Lists a directory's entries by name. A directory that does not exist is empty. */
    public static List<Path> list(Path directory, String suffix) {
        File[] files = directory.toFile().listFiles((parent, name) -> name.endsWith(suffix));
        return files == null
                ? List.of()
                : Arrays.stream(files).map(File::toPath).sorted().toList();
    }

    public static long size(Path path) {
        return Files.isDirectory(path)
                ? list(path, "").stream().mapToLong(DiskFiles::size).sum()
                : path.toFile().length();
    }

    /** Like {@link #size}, but leaves out files that have another hard link, since deleting them frees no space. */
    public static long unsharedSize(Path path) {
        try {
            if (Files.isDirectory(path)) {
                return list(path, "").stream()
                        .mapToLong(DiskFiles::unsharedSize)
                        .sum();
            }
            return Files.exists(path) && Files.getAttribute(path, "unix:nlink").equals(1) ? size(path) : 0;
        } catch (IOException deletedMeanwhile) {
            return 0;
        }
    }

    public static Path createPrivate(Path directory) throws IOException {
        return Files.createDirectories(
                directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    public static void delete(Path path) throws IOException {
        for (Path inner : Files.isSymbolicLink(path) ? List.<Path>of() : list(path, "")) {
            delete(inner);
        }
        Files.deleteIfExists(path);
    }

    /** Syncs a file's content, or a folder's entries. */
    public static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }

    /** Syncs a folder, and those above it that this user may have created. */
    public static void syncWithParents(Path folder) throws IOException {
        for (Path next = folder.toRealPath(); next != null && Files.isWritable(next); next = next.getParent()) {
            sync(next);
        }
    }

    public static void move(Path from, Path to) throws IOException {
        Files.move(from, to);
        sync(to.resolveSibling("."));
    }

    public static void truncate(Path file, long bytes) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.truncate(bytes).force(true);
        }
    }

    /**
     * Reads part of a file as a little-endian buffer. An unreadable part is filled with bytes that fail any checksum.
     */
    public static ByteBuffer read(Path file, long offset, int length) throws IOException {
        try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
            byte[] bytes = new byte[(int) Math.max(0, Math.min(length, in.length() - offset))];
            try {
                in.seek(offset);
                in.readFully(bytes);
            } catch (IOException badSector) {
                Arrays.fill(bytes, (byte) -1);
            }
            return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        }
    }

    /** Returns a CRC32C, masked as RocksDB stores it. */
    public static int checksum(ByteBuffer bytes, int offset, int length) {
        CRC32C crc = new CRC32C();
        crc.update(bytes.array(), offset, length);
        return Integer.rotateRight((int) crc.getValue(), 15) + CRC_MASK;
    }
}
