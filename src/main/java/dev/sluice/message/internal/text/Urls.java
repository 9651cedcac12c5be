package dev.sluice.message.internal.text;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;

/** Escapes names and keys for a URL's path or query. */
public final class Urls {
    private Urls() {}

    /** Escapes dots too, so that a key such as {@code ..} is not taken for a relative path. */
    public static String escape(byte[] bytes) {
        return URLEncoder.encode(new String(bytes, ISO_8859_1), ISO_8859_1)
                .replace("+", "%20")
                .replace(".", "%2E");
    }

    public static String escape(String text) {
        return escape(text.getBytes(UTF_8));
    }
}
