package dev.sluice.schema;

import com.google.common.base.Suppliers;
import com.google.protobuf.AnyProto;
import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.DescriptorValidationException;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DurationProto;
import com.google.protobuf.EmptyProto;
import com.google.protobuf.FieldMaskProto;
import com.google.protobuf.StructProto;
import com.google.protobuf.TimestampProto;
import com.google.protobuf.WrappersProto;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.Supplier;

/** Links a Protobuf schema with its references, and with the files that a registry knows without a reference. */
final class ProtoFiles {
    /** The common types that protobuf-java lacks. */
    private static final List<String> COMMON_TYPES = List.of("""
            syntax = "proto3"; package confluent.type;
            message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }
            """, """
            syntax = "proto3"; package google.type;
            message Date { int32 year = 1; int32 month = 2; int32 day = 3; }
            message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }
            message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }
            message Decimal { string value = 1; }
            message LatLng { double latitude = 1; double longitude = 2; }
            """);

    private static final Supplier<List<FileDescriptor>> BUILT_IN = Suppliers.memoize(ProtoFiles::builtIn);

    private ProtoFiles() {}

    /** Each file sees all that came before it. The registry has checked the imports, so they are not checked again. */
    static FileDescriptor link(SchemaSource source) throws IOException {
        List<FileDescriptor> files = new ArrayList<>(BUILT_IN.get());
        for (SchemaSource.Reference reference : source.references()) {
            files.add(build(parse(reference.name(), reference.text()), files));
        }
        return build(parse("schema", source.text()), files);
    }

    /** Returns whether the type is from a file that is neither a reference nor built in, so its fields are unknown. */
    static boolean isUnknown(Descriptor type) {
        return type.getFile().getName().endsWith(".placeholder.proto");
    }

    private static FileDescriptorProto parse(String name, String text) throws IOException {
        // A text that declares anything has one of these characters, which base64 does not have.
        FileDescriptorProto file = text.contains("{") || text.contains(";")
                ? ProtoText.parse(name, text)
                : FileDescriptorProto.parseFrom(Base64.getMimeDecoder().decode(text));
        checkNames(file.getPackage(), file.getMessageTypeList(), file.getEnumTypeList());
        return file.toBuilder()
                .setName(name)
                .clearDependency()
                .clearPublicDependency()
                .clearExtension()
                .clearService()
                .build();
    }

    private static void checkNames(String scope, List<DescriptorProto> messages, List<EnumDescriptorProto> enums)
            throws DecodingException {
        PayloadDecoder.checkName(scope);
        for (EnumDescriptorProto type : enums) {
            PayloadDecoder.checkName(scope + "." + type.getName());
        }
        for (DescriptorProto type : messages) {
            checkNames(scope + "." + type.getName(), type.getNestedTypeList(), type.getEnumTypeList());
        }
    }

    private static FileDescriptor build(FileDescriptorProto file, List<FileDescriptor> visible)
            throws DecodingException {
        try {
            return FileDescriptor.buildFrom(file, visible.toArray(FileDescriptor[]::new), true);
        } catch (DescriptorValidationException e) {
            throw DecodingException.of(e);
        }
    }

    private static List<FileDescriptor> builtIn() {
        List<FileDescriptor> files = new ArrayList<>(List.of(
                AnyProto.getDescriptor(),
                DurationProto.getDescriptor(),
                EmptyProto.getDescriptor(),
                FieldMaskProto.getDescriptor(),
                StructProto.getDescriptor(),
                TimestampProto.getDescriptor(),
                WrappersProto.getDescriptor()));
        try {
            for (String text : COMMON_TYPES) {
                files.add(build(parse("built-in", text), List.of()));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return List.copyOf(files);
    }
}
