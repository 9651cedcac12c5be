package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where an encryption key is: a path, a {@code file:} URI or a {@code data:} URI in base64. Nothing is ever fetched. */
public final class KeyLocation {
    private static final Pattern DATA = Pattern.compile("(?s)data:[^,]*base64,(.*)");
    private static final Pattern SCHEME = Pattern.compile("(?s)[A-Za-z][A-Za-z0-9+.-]+:.*");

    /** It would show in errors, as the name of a file. */
    private static final Pattern KEY_ITSELF = Pattern.compile("-----BEGIN|^[A-Za-z0-9+][A-Za-z0-9+/=\\s]{100,}$");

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
                || KEY_ITSELF.matcher(location).find()) {
            throw new InvalidMessageException(
                    null, "a key is given as a path, a file: URI, or data:;base64, and the PEM file in base64");
        } else {
            file = Path.of(location);
        }
    }

    /** The key in PEM. A file is read anew each time, so that it can be renewed. */
    public byte[] read() throws IOException {
        String text = new String(file == null ? data : Files.readAllBytes(file), UTF_8);
        return text.replace("\uFEFF", "").getBytes(UTF_8);
    }

    @Override
    public String toString() {
        return file == null ? "given as data:" : file.toString();
    }
}
