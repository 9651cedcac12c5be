package dev.sluice.cli.csv;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.input.BOMInputStream;

/** The encodings in which spreadsheets save CSV. */
public final class Encodings {
    /**
     * What a reader returns for bytes that are invalid in its encoding. Unicode reserves this code point, so no text
     * contains it. A decoder that threw an exception instead would do so while reading ahead, at an unknown line.
     */
    static final char INVALID = '\uFFFF';

    /** Looked up while the native binary is built, which puts these charsets into it without all the others. */
    private static final List<Charset> SUPPORTED =
            Stream.of("""
                    UTF-8 UTF-16LE UTF-16BE ISO-8859-1 ISO-8859-2 ISO-8859-15 windows-1250 windows-1251 windows-1252
                    windows-1253 windows-1254 windows-1255 windows-1256 windows-1257 windows-1258 windows-874 IBM437
                    IBM850 IBM866 KOI8-R MacRoman Shift_JIS windows-31j GBK Big5 windows-950 EUC-KR windows-949
                    """.split("\\s+")).map(Charset::forName).toList();

    private Encodings() {}

    public static Charset named(String name) {
        return SUPPORTED.stream()
                .filter(charset -> charset.name().equalsIgnoreCase(name)
                        || charset.aliases().stream().anyMatch(name::equalsIgnoreCase))
                .findFirst()
                .orElseThrow(() -> new InvalidMessageException(
                        "--encoding",
                        Text.quote(name) + " is not one of "
                                + SUPPORTED.stream().map(Charset::name).collect(Collectors.joining(", "))));
    }

    /** Decodes the stream as its byte-order mark says or, if it has none, in the given encoding. */
    static Reader decode(InputStream in, Charset encoding) throws IOException {
        BOMInputStream text = BOMInputStream.builder()
                .setInputStream(in)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        CharsetDecoder decoder = (text.hasBOM() ? named(text.getBOMCharsetName()) : encoding)
                .newDecoder()
                .onMalformedInput(CodingErrorAction.REPLACE)
                .onUnmappableCharacter(CodingErrorAction.REPLACE)
                .replaceWith(String.valueOf(INVALID));
        return new InputStreamReader(text, decoder);
    }
}
