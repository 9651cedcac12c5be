package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.filter.FilteringParserDelegate;
import com.fasterxml.jackson.core.filter.JsonPointerBasedFilter;
import com.fasterxml.jackson.core.filter.TokenFilter;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One field of a JSON text, found without building a tree. */
public record JsonField(JsonToken type, ByteBuffer content) {
    /**
     * Returns the field at the pointer, or null if there is none. The content is the text of a string, and the exact
     * bytes of any other value.
     *
     * @param validateRest whether the text after the field must be valid JSON too
     */
    public static @Nullable JsonField find(ByteBuffer text, JsonPointer pointer, boolean validateRest)
            throws IOException {
        try (JsonParser parser = Json.FACTORY.createParser(text.array(), text.position(), text.remaining())) {
            JsonToken type = new FilteringParserDelegate(
                            parser, new JsonPointerBasedFilter(pointer), TokenFilter.Inclusion.ONLY_INCLUDE_ALL, false)
                    .nextToken();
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
            while (validateRest && parser.nextToken() != null) {
                parser.skipChildren();
            }
            return new JsonField(type, content);
        }
    }
}
