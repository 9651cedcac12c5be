package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;
import dev.sluice.message.internal.text.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A JSON object, for the places where JSON is read or written. The class needs only jackson-core, so that the library
 * stays small.
 */
public final class Json {
    public static final JsonFactory FACTORY = new JsonFactoryBuilder()
            // With detection on, the parser may switch to characters and lose its byte offsets.
            .disable(JsonFactory.Feature.CHARSET_DETECTION)
            .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
            .enable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8)
            .recyclerPool(JsonRecyclerPools.newBoundedPool(8))
            .rootValueSeparator("")
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(1_000)
                    .maxStringLength(Integer.MAX_VALUE)
                    .build())
            .build();

    /** An explicit JSON null, for a field or an item that must not be left out. */
    public static final Object NULL = JsonToken.VALUE_NULL;

    /** Bytes beyond this size become a {@link StreamedJson}. As text they would take up to ten times their size. */
    static final int MAX_INLINE_BYTES = 64 << 10;

    private final Map<String, Object> fields = new LinkedHashMap<>();

    public Json() {}

    /** Adds text, a number, a boolean, an object or a list of them. A null is left out. */
    public Json put(String name, @Nullable Object value) {
        if (value != null) {
            fields.put(name, value);
        }
        return this;
    }

    public Json remove(String name) {
        fields.remove(name);
        return this;
    }

    public Json putAll(Json other) {
        fields.putAll(other.fields);
        return this;
    }

    /** Adds bytes as text if they are UTF-8, and otherwise under the same name with "Base64" after it. */
    public Json putBytes(String name, byte @Nullable [] bytes) {
        if (bytes == null) {
            return this;
        }
        if (bytes.length > MAX_INLINE_BYTES) {
            return putStreamed(name, ByteBuffer.wrap(bytes));
        }
        String text = Text.decode(bytes);
        return text != null ? put(name, text) : put(name + "Base64", bytes);
    }

    /** As {@link #putBytes}. Large bytes are not copied. */
    Json putBuffer(String name, ByteBuffer bytes) {
        if (bytes.remaining() > MAX_INLINE_BYTES) {
            return putStreamed(name, bytes);
        }
        byte[] copy = new byte[bytes.remaining()];
        bytes.get(bytes.position(), copy);
        return putBytes(name, copy);
    }

    /** The bytes are encoded only when the object is written. */
    private Json putStreamed(String name, ByteBuffer bytes) {
        return Text.isUtf8(bytes)
                ? put(name, StreamedJson.text(bytes))
                : put(name + "Base64", StreamedJson.base64(bytes));
    }

    /** As {@link #put}, but a null is written. */
    public Json putNullable(String name, @Nullable Object value) {
        return put(name, value == null ? NULL : value);
    }

    public List<String> names() {
        return List.copyOf(fields.keySet());
    }

    public boolean has(String name) {
        return fields.containsKey(name) && !NULL.equals(fields.get(name));
    }

    /** The number, or 0 if there is none. */
    public long number(String name) {
        return fields.get(name) instanceof Number number ? number.longValue() : 0;
    }

    public double decimal(String name) {
        return fields.get(name) instanceof Number number ? number.doubleValue() : 0;
    }

    public boolean flag(String name) {
        return Objects.equals(fields.get(name), true);
    }

    /** The text, or an empty one if there is none. */
    public String text(String name) {
        return fields.get(name) instanceof String text ? text : "";
    }

    /** Reads what {@link #putBytes} wrote, from an object that has been parsed. */
    public byte @Nullable [] bytes(String name) {
        if (has(name + "Base64")) {
            return Base64.getDecoder().decode(text(name + "Base64"));
        }
        return has(name) ? text(name).getBytes(UTF_8) : null;
    }

    /** The object, or an empty one if there is none. */
    public Json object(String name) {
        return fields.get(name) instanceof Json object ? object : new Json();
    }

    /** The list, or an empty one if there is none. */
    public List<?> list(String name) {
        return fields.get(name) instanceof List<?> list ? list : List.of();
    }

    /** Returns the object on one line, with a trailing newline. */
    public byte[] toLine() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(256);
        try (JsonGenerator out = FACTORY.createGenerator(bytes)) {
            writeLine(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** As {@link #toLine}, for many lines that share one generator, which is costly to create. */
    public void writeLine(JsonGenerator out) throws IOException {
        write(this, out);
        out.writeRaw('\n');
    }

    @Override
    public String toString() {
        return new String(toLine(), UTF_8).strip();
    }

    public static Json parse(byte[] bytes) throws IOException {
        try (JsonParser in = FACTORY.createParser(bytes)) {
            if (in.nextToken() != JsonToken.START_OBJECT) {
                throw new IOException("expected a JSON object");
            }
            return (Json) read(in);
        }
    }

    /** Returns why a text is not JSON, without the parser's hints to programmers. */
    public static String reason(JsonProcessingException e) {
        return Text.printable(e.getOriginalMessage()
                .replaceFirst(
                        "(?s)( \\((start marker|for \\w+ starting) at | \\(not recognized as|: enable `|, from `).*",
                        ""));
    }

    private static Object read(JsonParser in) throws IOException {
        return switch (in.currentToken()) {
            case START_OBJECT -> {
                Json object = new Json();
                for (String name = in.nextFieldName(); name != null; name = in.nextFieldName()) {
                    in.nextToken();
                    object.put(name, read(in));
                }
                yield object;
            }
            case START_ARRAY -> {
                List<Object> items = new ArrayList<>();
                while (in.nextToken() != JsonToken.END_ARRAY) {
                    items.add(read(in));
                }
                yield items;
            }
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> in.getNumberValue();
            case VALUE_TRUE, VALUE_FALSE -> in.getBooleanValue();
            case VALUE_NULL -> NULL;
            default -> in.getText();
        };
    }

    void writeFields(JsonGenerator out) throws IOException {
        for (Map.Entry<String, Object> field : fields.entrySet()) {
            out.writeFieldName(field.getKey());
            write(field.getValue(), out);
        }
    }

    static void write(Object value, JsonGenerator out) throws IOException {
        if (value instanceof String text) {
            // In a native image, the generator is faster on an array than on a string.
            out.writeString(text.toCharArray(), 0, text.length());
        } else if (value instanceof Long number) {
            out.writeNumber(number.longValue());
        } else if (value instanceof Json object) {
            out.writeStartObject();
            object.writeFields(out);
            out.writeEndObject();
        } else if (value instanceof List<?> items) {
            out.writeStartArray();
            for (Object item : items) {
                write(item, out);
            }
            out.writeEndArray();
        } else if (value instanceof StreamedJson streamed) {
            streamed.writeTo(out);
        } else {
            out.writeObject(NULL.equals(value) ? null : value);
        }
    }
}
