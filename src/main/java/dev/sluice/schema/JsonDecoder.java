package dev.sluice.schema;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A payload with a JSON Schema is JSON already. It is not validated against the schema. */
final class JsonDecoder extends PayloadDecoder {
    @Override
    public ByteBuffer toJson(Payload payload, int maxBytes) {
        return payload.data().duplicate();
    }

    /** Serializers differ in their white space, which must not make two keys of one. */
    @Override
    void write(Payload payload, JsonGenerator out, int maxBytes) throws IOException {
        ByteBuffer data = payload.data();
        if (data.remaining() > maxBytes) {
            throw new DecodingException.TooLarge(maxBytes);
        }
        try (JsonParser in = Json.FACTORY.createParser(data.array(), payload.offset(), data.remaining())) {
            do {
                JsonToken token = in.nextToken();
                if (token == null) {
                    throw DecodingException.cutShort();
                } else if (token.isNumeric()) {
                    out.writeNumber(in.getText());
                } else {
                    out.copyCurrentEvent(in);
                }
            } while (!in.getParsingContext().inRoot());
            if (in.nextToken() != null) {
                throw new DecodingException("it has more than one JSON value");
            }
        }
    }
}
