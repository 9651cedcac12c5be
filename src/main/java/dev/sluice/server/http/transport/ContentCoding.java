package dev.sluice.server.http.transport;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Comparator;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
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
        InputStream compressed = new ByteArrayInputStream(bytes, 0, length);
        return this == GZIP
                ? new GZIPInputStream(compressed, 16 << 10)
                : new ZstdInputStreamNoFinalizer(compressed, RecyclingBufferPool.INSTANCE);
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
