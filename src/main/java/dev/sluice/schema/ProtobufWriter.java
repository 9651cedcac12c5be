package dev.sluice.schema;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.WireFormat;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.math.BigInteger;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes one Protobuf payload as JSON that suits filters: fields have their names from the schema, 64-bit integers are
 * numbers, and a field without presence is written even if it has its default value.
 *
 * <p>{@code DynamicMessage} is not used, because it takes hundreds of bytes for each two bytes of a payload.
 */
final class ProtobufWriter {
    private static final int OCCURRENCE_BYTES = 16;
    private static final int MAP_ENTRY_BYTES = 96;

    /** Visiting a field takes time even if it is absent and writes nothing. */
    private static final int VISITS_PER_BYTE = 8;

    /** Always with nine decimals, so that the order of the texts is that of the times. */
    private static final DateTimeFormatter TIMESTAMP =
            new DateTimeFormatterBuilder().appendInstant(9).toFormatter(Locale.ROOT);

    /** Any scalar's default value is encoded as zeros. */
    private static final byte[] ZEROS = new byte[Long.BYTES];

    private final byte[] array;
    private final JsonGenerator out;
    private final int maxBytes;
    private int freeBytes;
    private long visitsLeft;

    ProtobufWriter(byte[] array, JsonGenerator out, int maxBytes) {
        this.array = array;
        this.out = out;
        this.maxBytes = maxBytes;
        this.freeBytes = maxBytes;
        this.visitsLeft = (long) maxBytes * VISITS_PER_BYTE;
    }

    void writeRoot(Descriptor type, int start, int end) throws IOException {
        ProtobufFields fields = new ProtobufFields(array, type, freeBytes / OCCURRENCE_BYTES);
        require(fields.add(start, end));
        writeMessage(type, reserve(fields), 0);
    }

    /** Indexes the message that some occurrences of a field make up. {@link #release} must follow. */
    private ProtobufFields open(FieldDescriptor field, ProtobufFields parent, int first, int end) throws IOException {
        ProtobufFields fields = new ProtobufFields(array, field.getMessageType(), freeBytes / OCCURRENCE_BYTES);
        for (int number = first; number < end; number++) {
            int offset = parent.offset(number);
            CodedInputStream in = at(offset);
            int tag = in.readTag();
            if (field.getType() == FieldDescriptor.Type.GROUP) {
                int start = offset + in.getTotalBytesRead();
                in.skipField(tag);
                require(fields.add(
                        start, offset + in.getTotalBytesRead() - CodedOutputStream.computeTagSize(field.getNumber())));
            } else {
                int length = in.readRawVarint32();
                int start = offset + in.getTotalBytesRead();
                require(fields.add(start, start + length));
            }
        }
        return reserve(fields);
    }

    private ProtobufFields reserve(ProtobufFields fields) {
        fields.finish();
        freeBytes -= fields.count() * OCCURRENCE_BYTES;
        return fields;
    }

    private void release(ProtobufFields fields) {
        freeBytes += fields.count() * OCCURRENCE_BYTES;
    }

    private void require(boolean isWithinLimit) throws DecodingException {
        if (!isWithinLimit) {
            throw new DecodingException.TooLarge(maxBytes);
        }
    }

    private void writeMessage(Descriptor type, ProtobufFields fields, int depth) throws IOException {
        PayloadDecoder.checkDepth(depth);
        if (writeWellKnown(type, fields, depth)) {
            return;
        }
        List<FieldDescriptor> declared = type.getFields();
        visitsLeft -= declared.size();
        require(visitsLeft >= 0);
        out.writeStartObject();
        for (FieldDescriptor field : inOrderOfNumbers(declared)) {
            if (!field.hasPresence() || fields.first(field) < fields.end(field)) {
                out.writeFieldName(field.getName());
                writeField(field, fields, depth);
            }
        }
        out.writeEndObject();
    }

    /** A key's plain value must not depend on the order of the declarations, or on the form of the schema. */
    private static List<FieldDescriptor> inOrderOfNumbers(List<FieldDescriptor> fields) {
        List<FieldDescriptor> sorted = new ArrayList<>(fields);
        sorted.sort(null);
        return sorted;
    }

    private boolean writeWellKnown(Descriptor type, ProtobufFields fields, int depth) throws IOException {
        switch (type.getFullName()) {
            case "google.protobuf.Timestamp" ->
                out.writeString(TIMESTAMP.format(Instant.ofEpochSecond(
                        last(type.findFieldByNumber(1), fields).readInt64(),
                        last(type.findFieldByNumber(2), fields).readInt32())));
            case "confluent.type.Decimal" -> {
                byte[] digits = readSized(last(type.findFieldByNumber(1), fields));
                int scale = last(type.findFieldByNumber(3), fields).readInt32();
                PayloadDecoder.writeDecimal(digits, 0, digits.length, scale, out);
            }
            case "google.protobuf.Value" -> {
                Optional<FieldDescriptor> kind = type.getFields().stream()
                        .filter(field -> fields.first(field) < fields.end(field))
                        .findFirst();
                writeField(kind.orElse(type.findFieldByNumber(1)), fields, depth);
            }
            case "google.protobuf.Struct",
                    "google.protobuf.ListValue",
                    "google.protobuf.BoolValue",
                    "google.protobuf.BytesValue",
                    "google.protobuf.StringValue",
                    "google.protobuf.DoubleValue",
                    "google.protobuf.FloatValue",
                    "google.protobuf.Int32Value",
                    "google.protobuf.Int64Value",
                    "google.protobuf.UInt32Value",
                    "google.protobuf.UInt64Value" -> writeField(type.findFieldByNumber(1), fields, depth);
            default -> {
                return false;
            }
        }
        return true;
    }

    private void writeField(FieldDescriptor field, ProtobufFields fields, int depth) throws IOException {
        int first = fields.first(field);
        int end = fields.end(field);
        if (field.isMapField()) {
            writeMap(field, fields, depth);
        } else if (field.isRepeated()) {
            out.writeStartArray();
            for (int number = first; number < end; number++) {
                writeOccurrences(field, fields, number, number + 1, depth);
            }
            out.writeEndArray();
        } else {
            writeOccurrences(field, fields, first, end, depth);
        }
    }

    /**
     * Occurrences of a message are merged, and of a scalar the last one counts. Without any, the default is written.
     */
    private void writeOccurrences(FieldDescriptor field, ProtobufFields fields, int first, int end, int depth)
            throws IOException {
        if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE && !ProtobufFields.hasUnknownType(field)) {
            ProtobufFields nested = open(field, fields, first, end);
            writeMessage(field.getMessageType(), nested, depth + 1);
            release(nested);
        } else if (first == end) {
            writeScalar(field, CodedInputStream.newInstance(ZEROS));
        } else {
            CodedInputStream in = at(fields.offset(end - 1));
            int wireType = WireFormat.getTagWireType(in.readTag());
            if (wireType == field.getLiteType().getWireType()) {
                writeScalar(field, in);
            } else if (wireType == WireFormat.WIRETYPE_VARINT) {
                // The value of an enum from an unknown file.
                out.writeNumber(in.readEnum());
            } else {
                var unused = in.pushLimit(in.readRawVarint32());
                while (!in.isAtEnd()) {
                    writeScalar(field, in);
                }
            }
        }
    }

    /** Of entries with the same key, the last one counts. Serializers write them in any order, so they are sorted. */
    private void writeMap(FieldDescriptor field, ProtobufFields fields, int depth) throws IOException {
        FieldDescriptor key = field.getMessageType().findFieldByNumber(1);
        FieldDescriptor value = field.getMessageType().findFieldByNumber(2);
        int reserved = 0;
        Map<String, Integer> entries = new TreeMap<>();
        for (int number = fields.first(field), end = fields.end(field); number < end; number++) {
            ProtobufFields entry = open(field, fields, number, number + 1);
            String name = String.valueOf(readScalar(key, last(key, entry)));
            release(entry);
            int bytes = MAP_ENTRY_BYTES + name.length();
            require(bytes <= freeBytes);
            freeBytes -= bytes;
            reserved += bytes;
            entries.put(name, number);
        }
        out.writeStartObject();
        for (Map.Entry<String, Integer> named : entries.entrySet()) {
            ProtobufFields entry = open(field, fields, named.getValue(), named.getValue() + 1);
            out.writeFieldName(named.getKey());
            writeField(value, entry, depth);
            release(entry);
        }
        out.writeEndObject();
        freeBytes += reserved;
    }

    private void writeScalar(FieldDescriptor field, CodedInputStream in) throws IOException {
        out.writeObject(readScalar(field, in));
    }

    private @Nullable Object readScalar(FieldDescriptor field, CodedInputStream in) throws IOException {
        return switch (field.getType()) {
            case BOOL -> in.readBool();
            case DOUBLE -> in.readDouble();
            case FLOAT -> in.readFloat();
            case INT32 -> in.readInt32();
            case INT64 -> in.readInt64();
            case SINT32 -> in.readSInt32();
            case SINT64 -> in.readSInt64();
            case SFIXED32 -> in.readSFixed32();
            case SFIXED64 -> in.readSFixed64();
            case UINT32 -> Integer.toUnsignedLong(in.readUInt32());
            case FIXED32 -> Integer.toUnsignedLong(in.readFixed32());
            case UINT64 -> unsigned(in.readUInt64());
            case FIXED64 -> unsigned(in.readFixed64());
            case ENUM -> enumValue(field.getEnumType(), in.readEnum());
            case STRING -> readText(in);
            case BYTES, MESSAGE, GROUP -> readSized(in);
        };
    }

    private byte[] readSized(CodedInputStream in) throws IOException {
        int length = in.readRawVarint32();
        require(length <= maxBytes);
        return in.readRawBytes(length);
    }

    private String readText(CodedInputStream in) throws IOException {
        String text = Text.decode(readSized(in));
        if (text == null) {
            throw new DecodingException("a string in it is not UTF-8");
        }
        return text;
    }

    private static Number unsigned(long bits) {
        return bits >= 0 ? Long.valueOf(bits) : new BigInteger(Long.toUnsignedString(bits));
    }

    private static @Nullable Object enumValue(EnumDescriptor type, int number) {
        if (type.getFullName().equals("google.protobuf.NullValue")) {
            return null;
        }
        EnumValueDescriptor value = type.findValueByNumber(number);
        return value != null ? value.getName() : Integer.valueOf(number);
    }

    /** Returns a reader at the value of a scalar field's last occurrence, or at its default value. */
    private CodedInputStream last(FieldDescriptor field, ProtobufFields fields) throws IOException {
        if (fields.first(field) == fields.end(field)) {
            return CodedInputStream.newInstance(ZEROS);
        }
        CodedInputStream in = at(fields.offset(fields.end(field) - 1));
        in.readTag();
        return in;
    }

    /** {@link ProtobufFields} has checked that the field at the offset ends within its message. */
    private CodedInputStream at(int offset) {
        return CodedInputStream.newInstance(array, offset, array.length - offset);
    }
}
