package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One field of a JSON text, found without building a tree. */
public record JsonField(JsonToken type, ByteBuffer content) {
    /**
     * Returns the field at the pointer, or null if there is none. The content is the text of a string, and the exact
     * bytes of any other value. The text after the field must be valid JSON too.
     */
    public static @Nullable JsonField find(ByteBuffer text, JsonPointer pointer) throws IOException {
        try (JsonParser parser = Json.FACTORY.createParser(text.array(), text.position(), text.remaining())) {
            parser.nextToken();
            JsonToken type = seek(parser, pointer);
            if (type == null) {
                return null;
            }
            ByteBuffer content;
            if (type.isScalarValue()) {
                content = ByteBuffer.wrap(parser.getText().getBytes(UTF_8));
            } else {
                int start = (int) parser.currentTokenLocation().getByteOffset();
                int end = (int) parser.skipChildren().currentTokenLocation().getByteOffset() + 1;
                content = ByteBuffer.wrap(text.array(), text.position() + start, end - start);
            }
            while (parser.nextToken() != null) {
                parser.skipChildren();
            }
            return new JsonField(type, content);
        }
    }

    /**
     * Moves the parser from the first token of a value to the first token of its field at the pointer, and returns that
     * token, or null if there is no such field. The parser never moves past the end of the value.
     */
    static @Nullable JsonToken seek(JsonParser parser, JsonPointer pointer) throws IOException {
        for (JsonPointer rest = pointer; !rest.matches(); rest = rest.tail()) {
            boolean found = parser.isExpectedStartObjectToken()
                    ? seekProperty(parser, rest.getMatchingProperty())
                    : parser.isExpectedStartArrayToken() && seekElement(parser, rest.getMatchingIndex());
            if (!found) {
                return null;
            }
        }
        return parser.currentToken();
    }

    private static boolean seekProperty(JsonParser parser, String wanted) throws IOException {
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            parser.nextToken();
            if (name.equals(wanted)) {
                return true;
            }
            parser.skipChildren();
        }
        return false;
    }

    private static boolean seekElement(JsonParser parser, int wanted) throws IOException {
        for (int index = 0; parser.nextToken() != JsonToken.END_ARRAY; index++) {
            if (index == wanted) {
                return true;
            }
            parser.skipChildren();
        }
        return false;
    }
}
