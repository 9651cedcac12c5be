package dev.sluice.schema;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.util.Arrays;

/**
 * Where the fields of one Protobuf message are in its payload. A field may occur anywhere and any number of times, so
 * JSON can be written only once all occurrences are known. Each takes one number here, instead of an object.
 */
final class ProtobufFields {

    private final byte[] array;
    private final Descriptor type;
    private final int maxCount;

    /** The field's index in the upper half, and the offset of its tag in the lower. Sorted by {@link #finish}. */
    private long[] occurrences = new long[4];

    private int count;

    /** For each oneof, the field that occurred last, and the offset from which no other field of it has occurred. */
    private final long[] oneOfChoices;

    /** @param maxCount how many occurrences there is memory for */
    ProtobufFields(byte[] array, Descriptor type, int maxCount) {
        this.array = array;
        this.type = type;
        this.maxCount = maxCount;
        this.oneOfChoices = new long[type.toProto().getOneofDeclCount()];
        Arrays.fill(oneOfChoices, -1);
    }

    /**
     * Adds the fields in a range. Several ranges are merged, as Protobuf demands. Returns false if there are too many.
     */
    boolean add(int start, int end) throws IOException {
        CodedInputStream in = CodedInputStream.newInstance(array, start, end - start);
        while (!in.isAtEnd()) {
            int offset = start + in.getTotalBytesRead();
            int tag = in.readTag();
            if (!in.skipField(tag)) {
                throw new DecodingException("it ends a group that has not begun");
            }
            FieldDescriptor field = type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
            if (field != null) {
                if (count == maxCount) {
                    return false;
                }
                checkWireType(field, WireFormat.getTagWireType(tag));
                record(field, offset);
            }
        }
        return true;
    }

    private static void checkWireType(FieldDescriptor field, int wireType) throws DecodingException {
        boolean fits = wireType == field.getLiteType().getWireType()
                || (wireType == WireFormat.WIRETYPE_LENGTH_DELIMITED && field.isPackable())
                || (wireType == WireFormat.WIRETYPE_VARINT && hasUnknownType(field));
        if (!fits) {
            throw new DecodingException("its field " + field.getName() + " is of another type than in its schema");
        }
    }

    /** Such a type may be a message or an enum. */
    static boolean hasUnknownType(FieldDescriptor field) {
        return field.getType() == FieldDescriptor.Type.MESSAGE && ProtoFiles.isUnknown(field.getMessageType());
    }

    private void record(FieldDescriptor field, int offset) {
        long occurrence = occurrence(field.getIndex(), offset);
        if (count == occurrences.length) {
            occurrences = Arrays.copyOf(occurrences, 2 * count);
        }
        occurrences[count++] = occurrence;
        OneofDescriptor oneOf = field.getContainingOneof();
        if (oneOf != null && fieldIndexOf(oneOfChoices[oneOf.getIndex()]) != field.getIndex()) {
            oneOfChoices[oneOf.getIndex()] = occurrence;
        }
    }

    void finish() {
        Arrays.sort(occurrences, 0, count);
    }

    int count() {
        return count;
    }

    /** Returns the number of the field's first occurrence that counts. It equals {@link #end} if there is none. */
    int first(FieldDescriptor field) {
        OneofDescriptor oneOf = field.getContainingOneof();
        if (oneOf == null) {
            return search(occurrence(field.getIndex(), 0));
        }
        long choice = oneOfChoices[oneOf.getIndex()];
        return fieldIndexOf(choice) == field.getIndex() ? search(choice) : end(field);
    }

    int end(FieldDescriptor field) {
        return search(occurrence(field.getIndex() + 1, 0));
    }

    /** Returns the offset of an occurrence's tag. */
    int offset(int number) {
        return (int) occurrences[number];
    }

    private int search(long occurrence) {
        int found = Arrays.binarySearch(occurrences, 0, count, occurrence);
        return found >= 0 ? found : -found - 1;
    }

    private static long occurrence(int fieldIndex, int offset) {
        return (long) fieldIndex << Integer.SIZE | offset;
    }

    private static int fieldIndexOf(long occurrence) {
        return (int) (occurrence >> Integer.SIZE);
    }
}
