package dev.sluice.server.http.transport;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Comparator;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/** The compression formats of request and response bodies. */
public enum ContentCoding {
    GZIP,
    ZSTD;

    private static final Pattern REFUSAL = Pattern.compile("(?i).*;\\s*q=0(\\.0*)?\\s*");

    /** Returns the coding with this name, or null if there is none. */
    public static @Nullable ContentCoding named(String name) {
        return switch (name.strip().toLowerCase(Locale.ROOT)) {
            case "gzip", "x-gzip" -> GZIP;
            case "zstd" -> ZSTD;
            default -> null;
        };
    }

    /**
     * Returns the coding for a client with this {@code Accept-Encoding}, or null for none. gzip is preferred, because a
     * zstd answer has many frames, and some clients read only the first.
     */
    public static @Nullable ContentCoding negotiate(@Nullable String acceptEncoding) {
        return Stream.ofNullable(acceptEncoding)
                .flatMap(header -> Stream.of(header.split(",", -1)))
                .filter(offer -> !REFUSAL.matcher(offer).matches())
                .flatMap(offer -> Stream.ofNullable(named(offer.split(";", -1)[0])))
                .min(Comparator.naturalOrder())
                .orElse(null);
    }

    /** Returns a stream of the decompressed bytes. Both formats allow several members or frames in a row. */
    public InputStream decode(byte[] bytes, int length) throws IOException {
        return this == GZIP
                ? new StrictGzipStream(bytes, length)
                : new ZstdInputStreamNoFinalizer(
                        new ByteArrayInputStream(bytes, 0, length), RecyclingBufferPool.INSTANCE);
    }

    /** The JDK's stream silently ends at a later member whose header is damaged, which would lose messages. */
    private static final class StrictGzipStream extends GZIPInputStream {
        private final ByteBuffer body;

        StrictGzipStream(byte[] bytes, int length) throws IOException {
            super(new ByteArrayInputStream(bytes, 0, length), 16 << 10);
            body = ByteBuffer.wrap(bytes, 0, length).order(ByteOrder.LITTLE_ENDIAN);
        }

        @Override
        public int read(byte[] target, int offset, int length) throws IOException {
            int count = super.read(target, offset, length);
            // A member ends with its decompressed size.
            if (count < 0 && body.getInt(body.limit() - Integer.BYTES) != (int) inf.getBytesWritten()) {
                throw new ZipException("other bytes follow the compressed data");
            }
            return count;
        }
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
