package dev.sluice.message.internal.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decodes users' text, and makes it safe to print. */
public final class Text {
    private static final int MAX_QUOTED_CHARS = 80;
    private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\u202A-\\u202E\\u2066-\\u2069]");

    private Text() {}

    /** Decodes UTF-8, or returns null if the bytes are not valid UTF-8. */
    public static @Nullable String decode(byte[] bytes) {
        String lenient = new String(bytes, UTF_8);
        if (lenient.indexOf('\uFFFD') < 0) {
            return lenient;
        }
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            return null;
        }
    }

    /** Returns whether the bytes are UTF-8, without keeping their text. */
    public static boolean isUtf8(ByteBuffer bytes) {
        int ascii = asciiPrefix(bytes);
        if (ascii == bytes.remaining()) {
            return true;
        }
        CharsetDecoder decoder = UTF_8.newDecoder();
        ByteBuffer rest = bytes.duplicate().position(bytes.position() + ascii);
        CharBuffer scratch = CharBuffer.allocate(Math.min(rest.remaining(), 8 << 10) + 1);
        CoderResult result;
        do {
            result = decoder.decode(rest, scratch.clear(), true);
        } while (result.isOverflow());
        return !result.isError();
    }

    /** Returns how many bytes at the start are known to be ASCII. */
    private static int asciiPrefix(ByteBuffer bytes) {
        if (!bytes.hasArray()) {
            return 0;
        }
        byte[] array = bytes.array();
        int start = bytes.arrayOffset() + bytes.position();
        int end = start + bytes.remaining();
        int next = start;
        while (next + 4 <= end && (array[next] | array[next + 1] | array[next + 2] | array[next + 3]) >= 0) {
            next += 4;
        }
        while (next < end && array[next] >= 0) {
            next++;
        }
        return next - start;
    }

    /** Escapes the characters that could control a terminal or forge a log line. */
    public static String printable(String text) {
        return CONTROL.matcher(text)
                .replaceAll(found -> "\\\\u%04x".formatted((int) found.group().charAt(0)));
    }

    /** Quotes, shortens and escapes a text for use in an error message. */
    public static String quote(String text) {
        return "'" + printable(text.length() > MAX_QUOTED_CHARS ? text.substring(0, MAX_QUOTED_CHARS) + "..." : text)
                + "'";
    }
}
