package dev.sluice.blackbox.memory;

import static dev.sluice.testing.Harness.unchecked;

import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Bodies that hardly compress, and the content codings. */
final class Payloads {
    private Payloads() {}

    static byte[] binary(int size, Random random) {
        byte[] bytes = new byte[size];
        new SplittableRandom(random.nextLong()).nextBytes(bytes);
        return bytes;
    }

    /** Returns characters that need no escape in a URL or in JSON. */
    static byte[] text(int size, Random random) {
        return Arrays.copyOf(Base64.getUrlEncoder().encode(binary(size / 4 * 3 + 3, random)), size);
    }

    /** Returns lines of random bytes. */
    static byte[] lines(int size, int lineBytes, Random random) {
        byte[] bytes = binary(size, random);
        for (int i = 0; i < size; i++) {
            boolean isEnd = i % lineBytes == lineBytes - 1;
            bytes[i] = isEnd ? (byte) '\n' : bytes[i] == '\n' || i < 2 ? (byte) 'x' : bytes[i];
        }
        return bytes;
    }

    static byte[] compress(String coding, byte[] plain) {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        return unchecked(() -> {
            try (OutputStream out =
                    coding.equals("gzip") ? new GZIPOutputStream(compressed) : new ZstdOutputStream(compressed)) {
                out.write(plain);
            }
            return compressed.toByteArray();
        });
    }

    static byte[] decompress(String coding, byte[] compressed) {
        InputStream source = new ByteArrayInputStream(compressed);
        return unchecked(() -> {
            try (InputStream in = coding.equals("gzip") ? new GZIPInputStream(source) : new ZstdInputStream(source)) {
                return in.readAllBytes();
            }
        });
    }
}
