package dev.sluice.message.internal;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Parses the simple values of queries, headers, options and settings. {@code field} is the field that an error names.
 */
public final class TextValues {
    private TextValues() {}

    /** Splits a comma-separated list. */
    public static List<String> parseList(String text) {
        return text.isBlank()
                ? List.of()
                : Arrays.stream(text.split(",", -1)).map(String::strip).toList();
    }

    public static long parseLong(String field, String text) {
        try {
            return Long.parseLong(text);
        } catch (NumberFormatException e) {
            throw new InvalidMessageException(field, Text.quote(text) + " is not a whole number of at most 63 bits");
        }
    }

    /** Parses a boolean. A flag that is given without a value is true. */
    public static boolean parseFlag(String field, String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "", "true" -> true;
            case "false" -> false;
            default -> throw new InvalidMessageException(field, Text.quote(text) + " is neither true nor false");
        };
    }
}
