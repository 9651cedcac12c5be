package dev.sluice.schema;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** Finds the message type that a payload's indexes name, and writes the payload as JSON. */
final class ProtobufDecoder extends PayloadDecoder {
    private final FileDescriptor file;

    ProtobufDecoder(FileDescriptor file) {
        this.file = file;
    }

    @Override
    void write(Payload payload, JsonGenerator out, int maxBytes) throws IOException {
        ByteBuffer header = payload.headerRest();
        ByteBuffer indexes = header != null ? header : payload.data();
        CodedInputStream in = CodedInputStream.newInstance(
                indexes.array(), indexes.arrayOffset() + indexes.position(), indexes.remaining());
        Descriptor type = readType(in);
        int start = payload.offset() + (header != null ? 0 : in.getTotalBytesRead());
        int end = payload.offset() + payload.data().remaining();
        new ProtobufWriter(payload.data().array(), out, maxBytes).writeRoot(type, start, end);
    }

    /** Reads a count and that many indexes, each into the types nested in the one before. None means the first type. */
    private Descriptor readType(CodedInputStream in) throws IOException {
        int encodedCount = in.isAtEnd() ? 0 : in.readRawVarint32();
        // Confluent's Python client before 1.8 wrote these numbers without the zigzag, in which a count is always even.
        boolean zigzag = encodedCount % 2 == 0;
        int count = zigzag ? encodedCount >>> 1 : encodedCount;
        Descriptor type = pick(file.getMessageTypes(), count == 0 ? 0 : zigzag ? in.readSInt32() : in.readUInt32());
        for (int i = 1; i < count; i++) {
            // Confluent's Java serializer counts the types in the text of the schema, which has none for maps.
            type = pick(
                    type.getNestedTypes().stream()
                            .filter(nested -> !nested.getOptions().getMapEntry())
                            .toList(),
                    zigzag ? in.readSInt32() : in.readUInt32());
        }
        return type;
    }

    private static Descriptor pick(List<Descriptor> types, int index) throws DecodingException {
        if (index < 0 || index >= types.size()) {
            throw new DecodingException("its schema has no message type with the index " + index);
        }
        return types.get(index);
    }
}
