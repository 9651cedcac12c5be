package dev.sluice.runtime;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;

/** Measures the private memory of this process. The file stays open, so that this works when descriptors are short. */
final class PrivateMemory {
    private static final String FIELD = "RssAnon:";

    private final RandomAccessFile status = new RandomAccessFile("/proc/self/status", "r");
    private final byte[] buffer = new byte[16 << 10];

    PrivateMemory() throws IOException {}

    synchronized long bytes() {
        try {
            status.seek(0);
            String text = new String(buffer, 0, status.read(buffer), ISO_8859_1);
            int start = text.indexOf(FIELD);
            // A sandbox that imitates Linux may lack the field. The limit of the heap is then the only one.
            return start < 0
                    ? 0
                    : Long.parseLong(text.substring(start + FIELD.length(), text.indexOf("kB", start))
                                    .strip())
                            << 10;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
