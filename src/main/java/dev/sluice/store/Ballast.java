package dev.sluice.store;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;

/** A file that only takes up room. Deleting data needs room too, and this is where it comes from on a full disk. */
final class Ballast {
    private static final int PIECE_BYTES = 64 << 10;
    private static final long RETRY_NANOS = TimeUnit.MINUTES.toNanos(10);

    private final Path file;
    private final long bytes;
    private long notBefore = System.nanoTime();

    Ballast(Path file, long bytes) {
        this.file = file;
        this.bytes = bytes / PIECE_BYTES * PIECE_BYTES;
    }

    long heldBytes() {
        return Disk.size(file);
    }

    long missingBytes() {
        return Math.max(0, bytes - heldBytes());
    }

    synchronized void release() {
        file.toFile().delete();
    }

    synchronized void restore() {
        if (heldBytes() == bytes || System.nanoTime() - notBefore < 0) {
            return;
        }
        // Noise, since a compressing file system would store zeros in no room at all.
        SplittableRandom noise = new SplittableRandom(bytes);
        byte[] piece = new byte[PIECE_BYTES];
        try (OutputStream out = Files.newOutputStream(file)) {
            for (long left = bytes; left > 0; left -= PIECE_BYTES) {
                noise.nextBytes(piece);
                out.write(piece);
            }
            Disk.sync(file);
        } catch (IOException noRoomAfterAll) {
            notBefore = System.nanoTime() + RETRY_NANOS;
            release();
        }
    }
}
