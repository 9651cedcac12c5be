package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import dev.sluice.message.InvalidMessageException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;

/** A JSON parser over a {@link TextInput}, which can also return the exact bytes of a value. */
final class JsonInput {
    private static final int LONG_STRING_CHARS = 64 << 10;

    /** Keys and properties have a limit of their own, which may be above that of values. */
    private static final int MIN_STRING_LIMIT = 2 << 20;

    final JsonParser parser;
    private final TextInput input;
    private final long textStart;

    JsonInput(TextInput input) {
        this.input = input;
        this.textStart = input.textStart();
        try {
            this.parser = input.isInMemory()
                    ? factoryFor(input).createParser(input.window(), (int) textStart, (int) (input.end() - textStart))
                    : Json.FACTORY.createParser(new TextStream());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * A string takes two bytes for each character while it is decoded, so the parser gives up on one that cannot be
     * used.
     */
    private static JsonFactory factoryFor(TextInput input) {
        long maxBase64Chars = Math.max(MIN_STRING_LIMIT, (input.maxItemBytes() + 2L) / 3 * 4);
        if (input.end() <= maxBase64Chars) {
            return Json.FACTORY;
        }
        return Json.FACTORY
                .rebuild()
                .streamReadConstraints(Json.FACTORY
                        .streamReadConstraints()
                        .rebuild()
                        .maxStringLength((int) maxBase64Chars)
                        .build())
                .build();
    }

    /** Lets the input drop everything before the current token, and returns that token's location. */
    JsonLocation releaseToToken() {
        JsonLocation location = parser.currentTokenLocation();
        input.release(textStart + location.getByteOffset());
        return location;
    }

    /** Returns the bytes of an object or an array, given the locations of its two brackets. */
    ByteBuffer bytesBetween(JsonLocation opening, JsonLocation closing) {
        return input.slice(textStart + opening.getByteOffset(), textStart + closing.getByteOffset() + 1);
    }

    /**
     * Returns a string's text, or any other scalar as it was written, in UTF-8. Half a surrogate pair is refused, where
     * {@link String#getBytes} would turn it into a question mark.
     */
    static byte[] scalar(JsonParser parser, String field) throws IOException {
        try {
            int chars = parser.getTextLength();
            if (chars > LONG_STRING_CHARS) {
                return encodeInPieces(parser, chars);
            }
            String text = parser.getText();
            byte[] lenient = text.getBytes(UTF_8);
            if (lenient.length == chars && text.equals(new String(lenient, ISO_8859_1))) {
                return lenient;
            }
            ByteBuffer bytes = UTF_8.newEncoder().encode(CharBuffer.wrap(text));
            return Arrays.copyOf(bytes.array(), bytes.limit());
        } catch (CharacterCodingException e) {
            throw new InvalidMessageException(field, "the text holds half of a surrogate pair");
        } catch (StreamConstraintsException e) {
            throw InvalidMessageException.overLimit(field, "is longer than sluice.max-message-size allows");
        }
    }

    /** Encodes straight from the parser's buffers. Going through a String would copy the text three more times. */
    private static byte[] encodeInPieces(JsonParser parser, int chars) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(chars) {
            @Override
            public synchronized byte[] toByteArray() {
                return count == buf.length ? buf : super.toByteArray();
            }
        };
        try (Writer encoder = new OutputStreamWriter(bytes, UTF_8.newEncoder())) {
            parser.getText(encoder);
        }
        return bytes.toByteArray();
    }

    InvalidMessageException notJson(JsonProcessingException e) {
        return new InvalidMessageException(null, "not JSON: " + Json.reason(e))
                .atLine(parser.currentLocation().getLineNr());
    }

    /** Feeds the parser from the input's window, so that the bytes of a value are still there after it is parsed. */
    private final class TextStream extends InputStream {
        private long offset = textStart;

        @Override
        public int read(byte[] target, int at, int length) {
            if (offset == input.end() && !input.fill()) {
                return -1;
            }
            int count = (int) Math.min(length, input.end() - offset);
            System.arraycopy(input.window(), input.index(offset), target, at, count);
            offset += count;
            return count;
        }

        @Override
        public int read() {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
        }
    }
}
