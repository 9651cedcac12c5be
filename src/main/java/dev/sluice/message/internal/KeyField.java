package dev.sluice.message.internal;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;

/** The field of a JSON record that holds the message's key. */
public final class KeyField {
    private final JsonPointer pointer;

    /** {@code field} is the name of a top-level field or, if it starts with a slash, a JSON Pointer. */
    public KeyField(String field) {
        pointer = field.startsWith("/")
                ? JsonPointer.compile(field)
                : JsonPointer.empty().appendProperty(field);
    }

    /** Returns the key of a record. The text after the key is not parsed. */
    public byte[] keyOf(ByteBuffer record) {
        try (JsonParser parser = Json.FACTORY.createParser(record.array(), record.position(), record.remaining())) {
            if (parser.nextToken() == JsonToken.START_ARRAY && !pointer.mayMatchElement()) {
                throw new InvalidMessageException(
                        null, "an array has no field for the key; " + JsonArrayReader.HOW_TO_USE);
            }
            return read(parser);
        } catch (JsonProcessingException e) {
            throw new InvalidMessageException(null, "not JSON, so it has no field for the key: " + Json.reason(e));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the key of the record that starts at the parser's current token, and leaves the parser at the key. */
    byte[] read(JsonParser parser) throws IOException {
        JsonToken type = JsonField.seek(parser, pointer);
        if (type == null || !type.isScalarValue() || type == JsonToken.VALUE_NULL) {
            throw new InvalidMessageException(
                    null, "there is no text or number at " + Text.quote(pointer.toString()) + " for the key");
        }
        return JsonInput.scalar(parser, "key");
    }
}
