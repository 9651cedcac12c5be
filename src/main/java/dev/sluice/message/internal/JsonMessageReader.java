package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.Message;
import dev.sluice.message.MessageFields;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads messages in JSON: one object, an array of objects, or one object after another. */
public final class JsonMessageReader {
    private final TextInput input;
    private final long textStart;
    private final NamedFields defaults;
    private final JsonParser parser;
    private final NamedFields fields = new NamedFields();
    private long line;

    /** Each message starts with the {@code defaults}, which its own fields override. */
    public JsonMessageReader(TextInput input, NamedFields defaults) {
        this.input = input;
        this.textStart = input.textStart();
        this.defaults = defaults;
        try {
            this.parser = input.isInMemory()
                    ? Json.FACTORY.createParser(input.window(), (int) textStart, (int) (input.end() - textStart))
                    : Json.FACTORY.createParser(new TextStream());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the line on which the last object began, even if that object was incomplete. */
    public long line() {
        return line;
    }

    /** Returns the next message, or null at the end. */
    public @Nullable Message next() {
        boolean inObject = false;
        try {
            JsonToken token = parser.nextToken();
            while (token == JsonToken.END_ARRAY || (token == JsonToken.START_ARRAY && isOutermost())) {
                token = parser.nextToken();
            }
            if (token == null) {
                return null;
            }
            JsonLocation start = parser.currentTokenLocation();
            line = start.getLineNr();
            if (token != JsonToken.START_OBJECT) {
                throw new InvalidMessageException(null, "expected a message object, as in {\"value\": \"text\"}");
            }
            inObject = true;
            input.release(textStart + start.getByteOffset());
            return readObject();
        } catch (InvalidMessageException e) {
            throw e.atLine(parser.currentTokenLocation().getLineNr());
        } catch (JsonProcessingException e) {
            int at = parser.currentLocation().getLineNr();
            line = inObject ? line : at;
            throw new InvalidMessageException(null, "not JSON: " + Json.reason(e)).atLine(at);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean isOutermost() {
        return parser.getParsingContext().getNestingDepth() == 1;
    }

    private Message readObject() throws IOException {
        fields.resetTo(defaults);
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            JsonToken token = parser.nextToken();
            if (token == JsonToken.VALUE_NULL) {
                fields.setNull(name);
            } else if (token == JsonToken.START_OBJECT && name.equals("properties")) {
                readProperties();
            } else if (token == JsonToken.START_ARRAY && name.equals("clusters")) {
                readClusters();
            } else if (token.isScalarValue()) {
                fields.set(name, scalar(name));
            } else if (name.equals("value")) {
                fields.setValue(exactBytes());
            } else {
                fields.setNull(name);
                throw new InvalidMessageException(
                        name, "cannot be an " + (token == JsonToken.START_ARRAY ? "array" : "object"));
            }
        }
        if (!fields.has("value")) {
            throw new InvalidMessageException("value", "is missing; give value or valueBase64, or null for a delete");
        }
        return fields.build();
    }

    private void readProperties() throws IOException {
        fields.markGiven("properties");
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            JsonToken token = parser.nextToken();
            if (!token.isScalarValue()) {
                throw new InvalidMessageException("properties", "the value of " + Text.quote(name) + " must be text");
            }
            fields.builder().header(name, token == JsonToken.VALUE_NULL ? null : scalar("properties"));
        }
    }

    private void readClusters() throws IOException {
        fields.markGiven("clusters");
        List<String> names = new ArrayList<>();
        while (parser.nextToken() == JsonToken.VALUE_STRING && names.size() <= MessageFields.MAX_CLUSTERS) {
            names.add(parser.getText());
        }
        fields.builder().replicationClusters(names);
        if (parser.currentToken() != JsonToken.END_ARRAY) {
            throw new InvalidMessageException("clusters", "must be an array of names");
        }
    }

    /**
     * Returns a string's text, or a number or boolean as it was written, in UTF-8. Half a surrogate pair is refused,
     * where {@link String#getBytes} would turn it into a question mark.
     */
    private byte[] scalar(String field) throws IOException {
        String text = parser.getText();
        byte[] lenient = text.getBytes(UTF_8);
        if (lenient.length == text.length() && text.equals(new String(lenient, ISO_8859_1))) {
            return lenient;
        }
        try {
            ByteBuffer bytes = UTF_8.newEncoder().encode(CharBuffer.wrap(text));
            return Arrays.copyOf(bytes.array(), bytes.limit());
        } catch (CharacterCodingException e) {
            throw new InvalidMessageException(field, "the text holds half of a surrogate pair");
        }
    }

    private ByteBuffer exactBytes() throws IOException {
        long start = tokenOffset();
        parser.skipChildren();
        return input.slice(start, tokenOffset() + 1);
    }

    private long tokenOffset() {
        return textStart + parser.currentTokenLocation().getByteOffset();
    }

    /**
     * Feeds the parser from the input's window, so that the exact bytes of a value can be taken from the window
     * afterwards.
     */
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
