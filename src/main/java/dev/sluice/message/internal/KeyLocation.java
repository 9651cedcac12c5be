package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The location of an encryption key: a path, a {@code file:} URI or a {@code data:} URI in base64. The network is never
 * used.
 */
public final class KeyLocation {
    private static final Pattern DATA = Pattern.compile("(?s)data:[^,]*base64,(.*)");
    private static final Pattern SCHEME = Pattern.compile("(?s)[A-Za-z][A-Za-z0-9+.-]+:.*");

    /** A key given in place of a location is refused, because it would appear in error messages as a file name. */
    private static final Pattern LITERAL_KEY = Pattern.compile("-----BEGIN|^[A-Za-z0-9+][A-Za-z0-9+/=\\s]{100,}$");

    private final @Nullable Path file;
    private final byte[] data;

    public KeyLocation(String location) {
        Matcher inline = DATA.matcher(location);
        try {
            data = inline.matches() ? Base64.getMimeDecoder().decode(inline.group(1)) : new byte[0];
        } catch (IllegalArgumentException e) {
            throw new InvalidMessageException(null, "the key's data: URI is not base64");
        }
        if (inline.matches()) {
            file = null;
        } else if (location.startsWith("file:")) {
            file = Path.of(
                    URLDecoder.decode(location.replaceFirst("file:(//)?", "").replace("+", "%2B"), UTF_8));
        } else if (SCHEME.matcher(location).matches()
                || LITERAL_KEY.matcher(location).find()) {
            throw new InvalidMessageException(
                    null, "a key is given as a path, a file: URI, or data:;base64, and the PEM file in base64");
        } else {
            file = Path.of(location);
        }
    }

    /** Returns the key in PEM format. A file is read at each call, so that the key can be renewed. */
    public byte[] read() throws IOException {
        String text = new String(file == null ? data : Files.readAllBytes(file), UTF_8);
        return text.replace("\uFEFF", "").getBytes(UTF_8);
    }

    @Override
    public String toString() {
        return file == null ? "given as data:" : file.toString();
    }
}
