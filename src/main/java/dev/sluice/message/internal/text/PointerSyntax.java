package dev.sluice.message.internal.text;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The syntax of a JSON Pointer (RFC 6901), as settings and queries use it to name a field. */
public final class PointerSyntax {
    private static final int MAX_CHARS = 1_000;
    private static final Pattern BAD_ESCAPE = Pattern.compile("~(?![01])");

    private PointerSyntax() {}

    /** Returns why the text does not name a field, or null if it does. */
    public static @Nullable String problem(String text) {
        if (!text.startsWith("/")) {
            return Text.quote(text) + " is not a JSON Pointer, which starts with a slash, as in /price";
        }
        if (text.length() > MAX_CHARS) {
            return "a JSON Pointer may have at most " + MAX_CHARS + " characters";
        }
        return BAD_ESCAPE.matcher(text).find()
                ? Text.quote(text) + " is not a JSON Pointer: write ~0 for a tilde in a name, and ~1 for a slash"
                : null;
    }

    /** Splits a list at its commas, and removes the spaces around them. */
    public static List<String> split(String list) {
        return Stream.of(list.split(",", -1)).map(String::strip).toList();
    }
}
