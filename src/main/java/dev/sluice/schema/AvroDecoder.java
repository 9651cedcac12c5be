package dev.sluice.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import org.apache.avro.LogicalTypes;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/** Writes Avro's binary encoding as plain JSON, in which a union is just its value. */
final class AvroDecoder extends PayloadDecoder {
    private static final int UUID_BYTES = 16;

    private final Schema root;

    AvroDecoder(SchemaSource source) throws IOException {
        // Registries and brokers have accepted names and defaults that the specification does not allow.
        Schema.Parser parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
        for (SchemaSource.Reference reference : source.references()) {
            parse(parser, reference.text());
        }
        root = parse(parser, source.text());
    }

    private static Schema parse(Schema.Parser parser, String text) throws IOException {
        try (JsonParser in = Json.FACTORY.createParser(text.getBytes(UTF_8))) {
            in.enable(JsonParser.Feature.ALLOW_COMMENTS);
            for (JsonToken token = in.nextToken(); token != null; token = in.nextToken()) {
                String field = in.currentName();
                if (token == JsonToken.VALUE_STRING && ("name".equals(field) || "namespace".equals(field))) {
                    checkName(in.getText());
                }
            }
        }
        try {
            return parser.parse(text);
        } catch (RuntimeException e) {
            // Avro's message has only the name of a placeholder.
            throw String.valueOf(e.getMessage()).contains("UnresolvedSchema")
                    ? new DecodingException("it uses a type that neither it nor its references define")
                    : DecodingException.of(e);
        }
    }

    @Override
    void write(Payload payload, JsonGenerator out, int maxBytes) throws IOException {
        Datum datum = new Datum(payload, out);
        if (root.getType() == Schema.Type.BYTES && payload.schemaId() != null) {
            // Confluent's serializers leave out the length of a payload that is only bytes.
            datum.writeBytes(root, datum.unreadBytes());
        } else {
            datum.write(root, 0);
        }
        if (datum.unreadBytes() > 0) {
            throw new DecodingException("it goes on after the end of its schema");
        }
    }

    /** The decoding of one payload. */
    private static final class Datum {
        private final byte[] array;
        private final int end;
        private final BinaryDecoder in;
        private final JsonGenerator out;

        Datum(Payload payload, JsonGenerator out) {
            this.array = payload.data().array();
            this.end = payload.offset() + payload.data().remaining();
            this.in = DecoderFactory.get().binaryDecoder(array, payload.offset(), end - payload.offset(), null);
            this.out = out;
        }

        void write(Schema schema, int depth) throws IOException {
            checkDepth(depth);
            switch (schema.getType()) {
                case NULL -> out.writeNull();
                case BOOLEAN -> out.writeBoolean(in.readBoolean());
                case INT -> out.writeNumber(in.readInt());
                case LONG -> out.writeNumber(in.readLong());
                case FLOAT -> out.writeNumber(in.readFloat());
                case DOUBLE -> out.writeNumber(in.readDouble());
                case STRING -> {
                    int length = in.readInt();
                    writeText(array, take(length), length, out);
                }
                case BYTES -> writeBytes(schema, in.readInt());
                case FIXED -> writeBytes(schema, schema.getFixedSize());
                case ENUM -> out.writeString(readChoice(schema.getEnumSymbols()));
                case UNION -> write(readChoice(schema.getTypes()), depth);
                case RECORD -> writeRecord(schema, depth + 1);
                case ARRAY -> writeArray(schema.getElementType(), depth + 1);
                case MAP -> writeMap(schema.getValueType(), depth + 1);
            }
        }

        private void writeRecord(Schema schema, int depth) throws IOException {
            out.writeStartObject();
            for (Schema.Field field : schema.getFields()) {
                out.writeFieldName(field.name());
                write(field.schema(), depth);
            }
            out.writeEndObject();
        }

        private void writeArray(Schema element, int depth) throws IOException {
            out.writeStartArray();
            for (long count = in.readArrayStart(); count > 0; count = in.arrayNext()) {
                for (long i = 0; i < count; i++) {
                    write(element, depth);
                }
            }
            out.writeEndArray();
        }

        private void writeMap(Schema value, int depth) throws IOException {
            out.writeStartObject();
            for (long count = in.readMapStart(); count > 0; count = in.mapNext()) {
                for (long i = 0; i < count; i++) {
                    int length = in.readInt();
                    out.writeFieldName(new String(array, take(length), length, UTF_8));
                    write(value, depth);
                }
            }
            out.writeEndObject();
        }

        void writeBytes(Schema schema, int length) throws IOException {
            int offset = take(length);
            if (schema.getLogicalType() instanceof LogicalTypes.Decimal decimal) {
                writeDecimal(array, offset, length, decimal.getScale(), out);
            } else if (schema.getLogicalType() instanceof LogicalTypes.Uuid && length == UUID_BYTES) {
                ByteBuffer halves = ByteBuffer.wrap(array, offset, length);
                out.writeString(new UUID(halves.getLong(), halves.getLong()).toString());
            } else {
                out.writeBinary(array, offset, length);
            }
        }

        private <T> T readChoice(List<T> choices) throws IOException {
            int index = in.readInt();
            if (index < 0 || index >= choices.size()) {
                throw new DecodingException("it has choice " + index + " of a union or enum of " + choices.size());
            }
            return choices.get(index);
        }

        /** Skips bytes, and returns their offset. Avro's own methods allocate a length before they check it. */
        private int take(int length) throws IOException {
            int unread = unreadBytes();
            if (length < 0 || length > unread) {
                throw DecodingException.cutShort();
            }
            in.skipFixed(length);
            return end - unread;
        }

        int unreadBytes() throws IOException {
            return in.inputStream().available();
        }
    }
}
