package dev.sluice.store.disk;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/**
 * A file that only reserves space. Deleting data from RocksDB needs free space, so this file is deleted on a full disk.
 */
public final class ReserveFile {
    private static final int BLOCK_BYTES = 64 << 10;
    private static final long RETRY_NANOS = TimeUnit.MINUTES.toNanos(10);

    private final Path file;
    private volatile long bytes;
    private long notBefore = System.nanoTime();

    ReserveFile(Path file) {
        this.file = file;
    }

    /** Takes effect at the next {@link #restore}. */
    synchronized void resize(long newBytes) {
        bytes = newBytes / BLOCK_BYTES * BLOCK_BYTES;
    }

    long sizeBytes() {
        return DiskFiles.size(file);
    }

    long missingBytes() {
        return Math.max(0, bytes - sizeBytes());
    }

    public synchronized void release() {
        file.toFile().delete();
    }

    public synchronized void restore() {
        if (sizeBytes() == bytes || System.nanoTime() - notBefore < 0) {
            return;
        }
        // Random bytes, because a compressing file system would store zeros without using space.
        SplittableRandom random = new SplittableRandom(bytes);
        byte[] block = new byte[BLOCK_BYTES];
        try (OutputStream out = Files.newOutputStream(file)) {
            for (long left = bytes; left > 0; left -= BLOCK_BYTES) {
                random.nextBytes(block);
                out.write(block);
            }
            DiskFiles.sync(file);
        } catch (IOException diskFull) {
            notBefore = System.nanoTime() + RETRY_NANOS;
            release();
        }
    }
}
