package dev.sluice.store.repair;

import dev.sluice.store.disk.DiskFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.BiConsumer;

/**
 * Reads a .blob file without its index. Between the file's header and footer, each record has: the lengths of key and
 * value (8 bytes each), an expiry (8), a checksum of those fields (4), a checksum of the rest (4), the key, and the
 * value.
 */
final class BlobFileReader {
    private static final int HEADER_BYTES = 30;
    private static final int FOOTER_BYTES = 32;
    private static final int RECORD_HEADER_BYTES = 32;
    private static final int CHECKED_HEADER_BYTES = 24;
    private static final int SEARCH_BYTES = 4 << 10;

    private BlobFileReader() {}

    /** Visits each record that passes its checksums, and returns whether the whole file is intact. */
    static boolean read(Path file, BiConsumer<byte[], byte[]> visitor) throws IOException {
        long size = Files.size(file);
        long at = HEADER_BYTES;
        boolean intact = true;
        while (at + RECORD_HEADER_BYTES < size) {
            ByteBuffer window = DiskFiles.read(file, at, SEARCH_BYTES);
            int skipped = firstHeader(window);
            if (skipped > 0) {
                intact = false;
                at += skipped;
                continue;
            }
            int keyBytes = (int) window.getLong(0);
            int length = keyBytes + (int) window.getLong(Long.BYTES);
            ByteBuffer content = DiskFiles.read(file, at + RECORD_HEADER_BYTES, length);
            if (window.getInt(CHECKED_HEADER_BYTES + Integer.BYTES)
                    == DiskFiles.checksum(content, 0, content.limit())) {
                visitor.accept(
                        Arrays.copyOf(content.array(), keyBytes),
                        Arrays.copyOfRange(content.array(), keyBytes, length));
            } else {
                intact = false;
            }
            at += RECORD_HEADER_BYTES + length;
        }
        return intact && at + FOOTER_BYTES == size;
    }

    /** Returns the offset of the first valid record header or, if there is none, the offset at which to search on. */
    private static int firstHeader(ByteBuffer window) {
        int at = 0;
        while (at + RECORD_HEADER_BYTES <= window.limit()
                && window.getInt(at + CHECKED_HEADER_BYTES) != DiskFiles.checksum(window, at, CHECKED_HEADER_BYTES)) {
            at++;
        }
        return at;
    }
}
