package dev.sluice.table.query;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Arrays;

/**
 * Finds its way through JSON text (RFC 8259) in place. A filter may spend a fraction of a microsecond on a row, which
 * is less than it takes to create a general parser. Each method takes an offset and the text's end, and returns another
 * offset, or {@link #NONE} if the text is malformed there.
 */
final class JsonScanner {
    static final int NONE = -1;

    private static final int MAX_DEPTH = 1_000;
    private static final byte[] TRUE = "true".getBytes(US_ASCII);
    private static final byte[] FALSE = "false".getBytes(US_ASCII);
    private static final byte[] NULL = "null".getBytes(US_ASCII);

    private JsonScanner() {}

    /** Returns whether the text is exactly one JSON value. Bytes in strings are not checked for being UTF-8. */
    static boolean isValid(byte[] json, int start, int end) {
        int after = skipValue(json, skipSpace(json, start, end), end);
        return after != NONE && skipSpace(json, after, end) == end;
    }

    static int skipSpace(byte[] json, int start, int end) {
        int at = start;
        while (at < end
                && json[at] <= ' '
                && (json[at] == ' ' || json[at] == '\n' || json[at] == '\r' || json[at] == '\t')) {
            at++;
        }
        return at;
    }

    /** Returns the end of the value that starts at the offset. */
    static int skipValue(byte[] json, int at, int end) {
        return skipValue(json, at, end, 0);
    }

    private static int skipValue(byte[] json, int at, int end, int depth) {
        if (at >= end) {
            return NONE;
        }
        return switch (json[at]) {
            case '"' -> skipString(json, at, end);
            case '{', '[' -> depth < MAX_DEPTH ? skipStructure(json, at, end, depth + 1) : NONE;
            case 't' -> skipWord(json, at, end, TRUE);
            case 'f' -> skipWord(json, at, end, FALSE);
            case 'n' -> skipWord(json, at, end, NULL);
            default -> skipNumber(json, at, end);
        };
    }

    private static int skipStructure(byte[] json, int start, int end, int depth) {
        boolean isObject = json[start] == '{';
        char closer = isObject ? '}' : ']';
        int at = skipSpace(json, start + 1, end);
        if (is(json, at, end, closer)) {
            return at + 1;
        }
        while (true) {
            at = isObject ? afterName(json, skipString(json, at, end), end) : at;
            at = at == NONE ? NONE : skipValue(json, at, end, depth);
            if (at == NONE) {
                return NONE;
            }
            at = skipSpace(json, at, end);
            if (!is(json, at, end, ',')) {
                return is(json, at, end, closer) ? at + 1 : NONE;
            }
            at = skipSpace(json, at + 1, end);
        }
    }

    /** Returns the start of the first member with this name, if an object starts at the offset and has one. */
    static int findMember(byte[] json, int start, int end, byte[] name) {
        for (int at = skipSpace(json, start + 1, end); at != NONE; ) {
            int nameEnd = skipString(json, at, end);
            int value = afterName(json, nameEnd, end);
            if (value == NONE || JsonStrings.equals(json, at, nameEnd, name)) {
                return value;
            }
            at = afterItem(json, skipValue(json, value, end), end);
        }
        return NONE;
    }

    /** Returns the start of an element of the array that starts at the offset, if the array is that long. */
    static int findElement(byte[] json, int start, int end, int index) {
        int at = skipSpace(json, start + 1, end);
        for (int i = 0; i < index && at != NONE; i++) {
            at = afterItem(json, skipValue(json, at, end), end);
        }
        return at == NONE || at >= end || json[at] == ']' ? NONE : at;
    }

    /** Returns the start of the member or element that follows the value which ends at the offset, if there is one. */
    static int afterItem(byte[] json, int valueEnd, int end) {
        return after(json, valueEnd, end, ',');
    }

    private static int afterName(byte[] json, int nameEnd, int end) {
        return after(json, nameEnd, end, ':');
    }

    private static int after(byte[] json, int start, int end, char separator) {
        if (start == NONE) {
            return NONE;
        }
        int at = skipSpace(json, start, end);
        return is(json, at, end, separator) ? skipSpace(json, at + 1, end) : NONE;
    }

    static int skipString(byte[] json, int start, int end) {
        if (!is(json, start, end, '"')) {
            return NONE;
        }
        for (int at = start + 1; at < end; at++) {
            int next = json[at] & 0xFF;
            if (next == '"') {
                return at + 1;
            }
            if (next == '\\') {
                int length = JsonStrings.escapeLength(json, at, end);
                if (length == 0) {
                    return NONE;
                }
                at += length - 1;
            } else if (next < ' ') {
                return NONE;
            }
        }
        return NONE;
    }

    static int skipNumber(byte[] json, int start, int end) {
        int at = is(json, start, end, '-') ? start + 1 : start;
        at = is(json, at, end, '0') ? at + 1 : skipDigits(json, at, end);
        if (at != NONE && is(json, at, end, '.')) {
            at = skipDigits(json, at + 1, end);
        }
        if (at != NONE && at < end && (json[at] == 'e' || json[at] == 'E')) {
            at = skipDigits(json, is(json, at + 1, end, '+') || is(json, at + 1, end, '-') ? at + 2 : at + 1, end);
        }
        return at;
    }

    private static int skipDigits(byte[] json, int start, int end) {
        int at = start;
        while (at < end && json[at] >= '0' && json[at] <= '9') {
            at++;
        }
        return at == start ? NONE : at;
    }

    private static int skipWord(byte[] json, int at, int end, byte[] word) {
        int after = at + word.length;
        return after <= end && Arrays.equals(json, at, after, word, 0, word.length) ? after : NONE;
    }

    private static boolean is(byte[] json, int at, int end, char expected) {
        return at < end && json[at] == expected;
    }
}
