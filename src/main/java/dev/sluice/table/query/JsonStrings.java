package dev.sluice.table.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.internal.ByteWriter;
import java.util.Arrays;
import java.util.HexFormat;

/** The escapes in JSON strings. A string is given by the offset of its first quote, and the offset after its last. */
final class JsonStrings {
    private static final String ESCAPES = "\"\\/bfnrt";
    private static final String ESCAPED = "\"\\/\b\f\n\r\t";
    private static final int UNICODE_ESCAPE_BYTES = 6;

    private JsonStrings() {}

    /** Returns the length of the escape whose backslash is at the offset, or 0 if it is malformed. */
    static int escapeLength(byte[] json, int at, int end) {
        if (at + 1 >= end || json[at + 1] != 'u') {
            return at + 1 < end && ESCAPES.indexOf(json[at + 1]) >= 0 ? 2 : 0;
        }
        for (int digit = at + 2; digit < at + UNICODE_ESCAPE_BYTES; digit++) {
            if (digit >= end || !HexFormat.isHexDigit(json[digit])) {
                return 0;
            }
        }
        return UNICODE_ESCAPE_BYTES;
    }

    /** Returns whether a well-formed string has this content, in UTF-8. */
    static boolean equals(byte[] json, int start, int end, byte[] content) {
        // An escape is longer than what it stands for.
        if (end - start - 2 < content.length) {
            return false;
        }
        for (int i = 0; i < content.length; i++) {
            byte next = json[start + 1 + i];
            if (next == '\\') {
                return Arrays.equals(decode(json, start, end, content.length + 1), content);
            }
            if (next != content[i]) {
                return false;
            }
        }
        return end - start - 2 == content.length;
    }

    /** Returns the content of a well-formed string in UTF-8, or at least its first {@code maxBytes}. */
    static byte[] decode(byte[] json, int start, int end, int maxBytes) {
        ByteWriter out = new ByteWriter();
        for (int at = start + 1; at < end - 1 && out.size() < maxBytes; ) {
            if (json[at] != '\\') {
                out.fixed(json[at++], 1);
            } else if (json[at + 1] != 'u') {
                out.fixed(ESCAPED.charAt(ESCAPES.indexOf(json[at + 1])), 1);
                at += 2;
            } else {
                // A character beyond U+FFFF is two escapes. Half of such a pair becomes the replacement character.
                char first = unitAt(json, at);
                at += UNICODE_ESCAPE_BYTES;
                boolean isPair =
                        json[at] == '\\' && json[at + 1] == 'u' && Character.isSurrogatePair(first, unitAt(json, at));
                int codePoint = isPair
                        ? Character.toCodePoint(first, unitAt(json, at))
                        : Character.isSurrogate(first) ? 0xFFFD : first;
                at += isPair ? UNICODE_ESCAPE_BYTES : 0;
                out.raw(Character.toString(codePoint).getBytes(UTF_8));
            }
        }
        return out.toArray();
    }

    private static char unitAt(byte[] json, int backslash) {
        int unit = 0;
        for (int at = backslash + 2; at < backslash + UNICODE_ESCAPE_BYTES; at++) {
            unit = unit << 4 | HexFormat.fromHexDigit(json[at]);
        }
        return (char) unit;
    }
}
