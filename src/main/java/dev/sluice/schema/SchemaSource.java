package dev.sluice.schema;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import java.util.List;

/**
 * A schema as its registry or broker gives it, complete with all that it refers to.
 *
 * @param type {@link #AVRO}, {@link #PROTOBUF}, {@link #JSON}, one of Pulsar's types, or a description of a schema that
 *     cannot be used
 * @param text for Protobuf, either a .proto file or its descriptor in base64
 * @param references the direct and indirect references, each after those that it refers to itself
 */
public record SchemaSource(String type, String text, List<Reference> references) {
    public static final String AVRO = "AVRO";
    public static final String PROTOBUF = "PROTOBUF";
    public static final String JSON = "JSON";

    /** The limit for a schema together with its references. */
    public static final int MAX_CHARS = 256 << 10;

    /** Another schema. For Protobuf, the name is that by which its file is imported. */
    public record Reference(String name, String text) {}

    public int chars() {
        return text.length()
                + references.stream()
                        .mapToInt(other -> other.name.length() + other.text.length())
                        .sum();
    }

    public byte[] encode() {
        ByteWriter out = new ByteWriter().text(type).text(text);
        return out.list(references, other -> out.text(other.name).text(other.text))
                .toArray();
    }

    public static SchemaSource decode(byte[] bytes) {
        ByteReader in = new ByteReader(bytes);
        return new SchemaSource(in.text(), in.text(), in.list(() -> new Reference(in.text(), in.text())));
    }
}
