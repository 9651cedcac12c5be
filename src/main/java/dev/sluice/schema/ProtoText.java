package dev.sluice.schema;

import com.google.protobuf.DescriptorProtos.DescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import com.google.protobuf.DescriptorProtos.EnumValueDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import com.google.protobuf.DescriptorProtos.FieldDescriptorProto.Label;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.MessageOptions;
import com.google.protobuf.DescriptorProtos.OneofDescriptorProto;
import com.squareup.wire.Syntax;
import com.squareup.wire.schema.Field;
import com.squareup.wire.schema.Location;
import com.squareup.wire.schema.internal.parser.EnumConstantElement;
import com.squareup.wire.schema.internal.parser.EnumElement;
import com.squareup.wire.schema.internal.parser.FieldElement;
import com.squareup.wire.schema.internal.parser.MessageElement;
import com.squareup.wire.schema.internal.parser.ProtoFileElement;
import com.squareup.wire.schema.internal.parser.ProtoParser;
import com.squareup.wire.schema.internal.parser.TypeElement;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Converts the text of a .proto file to its descriptor. It keeps only what decoding needs. */
final class ProtoText {
    private static final Pattern MAP = Pattern.compile("map<\\s*(\\S+)\\s*,\\s*(\\S+)\\s*>");
    private static final Pattern SCALAR = Pattern.compile("double|float|bool|string|bytes|([us]?int|s?fixed)(32|64)");

    private ProtoText() {}

    static FileDescriptorProto parse(String name, String text) throws DecodingException {
        checkNesting(text);
        ProtoFileElement file = ProtoParser.Companion.parse(Location.get(name), text);
        FileDescriptorProto.Builder proto = FileDescriptorProto.newBuilder()
                .setSyntax(file.getSyntax() == Syntax.PROTO_3 ? "proto3" : "proto2")
                .setPackage(Objects.requireNonNullElse(file.getPackageName(), ""));
        addTypes(file.getTypes(), proto::addMessageType, proto::addEnumType);
        return proto.build();
    }

    /** The parser keeps the full name of each type that it is in, which takes memory by the square of the depth. */
    private static void checkNesting(String text) throws DecodingException {
        int depth = 0;
        for (int at = 0, end; at < text.length(); at = end) {
            end = endOfToken(text, at);
            char first = text.charAt(at);
            if (isWordPart(first)) {
                PayloadDecoder.checkName(text.substring(at, end));
            }
            depth = Math.max(0, depth + (first == '{' ? 1 : first == '}' ? -1 : 0));
            PayloadDecoder.checkDepth(depth);
        }
    }

    /** A token is a comment, a string, a word or one other character. */
    private static int endOfToken(String text, int start) {
        if (text.startsWith("//", start) || text.startsWith("/*", start)) {
            String closing = text.charAt(start + 1) == '/' ? "\n" : "*/";
            int found = text.indexOf(closing, start + 2);
            return found < 0 ? text.length() : found + closing.length();
        }
        char first = text.charAt(start);
        int end = start + 1;
        if (first == '"' || first == '\'') {
            while (end < text.length() && text.charAt(end) != first) {
                end += text.charAt(end) == '\\' ? 2 : 1;
            }
            return end + 1;
        }
        while (isWordPart(first) && end < text.length() && isWordPart(text.charAt(end))) {
            end++;
        }
        return end;
    }

    private static boolean isWordPart(char c) {
        return Character.isLetterOrDigit(c) || c == '_' || c == '.' || c == '-';
    }

    private static void addTypes(
            List<TypeElement> types, Consumer<DescriptorProto> addMessage, Consumer<EnumDescriptorProto> addEnum) {
        for (TypeElement type : types) {
            if (type instanceof MessageElement message) {
                addMessage.accept(message(message));
            } else if (type instanceof EnumElement enumeration) {
                addEnum.accept(enumeration(enumeration));
            }
        }
    }

    private static DescriptorProto message(MessageElement message) {
        if (!message.getGroups().isEmpty()
                || message.getOneOfs().stream().anyMatch(one -> !one.getGroups().isEmpty())) {
            throw new IllegalArgumentException("groups are supported only in a serialized schema");
        }
        DescriptorProto.Builder proto = DescriptorProto.newBuilder().setName(message.getName());
        // These come first, since the indexes in a payload do not count the types that maps add.
        addTypes(message.getNestedTypes(), proto::addNestedType, proto::addEnumType);
        for (FieldElement field : message.getFields()) {
            Matcher map = MAP.matcher(field.getType());
            if (map.matches()) {
                addMap(proto, field, map.group(1), map.group(2));
            } else if (field.getLabel() == Field.Label.OPTIONAL) {
                addOneOf(proto, "_optional_" + field.getName(), List.of(field));
            } else {
                proto.addField(field(field.getName(), field.getTag(), field.getType())
                        .setLabel(
                                field.getLabel() == Field.Label.REPEATED
                                        ? Label.LABEL_REPEATED
                                        : Label.LABEL_OPTIONAL));
            }
        }
        message.getOneOfs().forEach(oneOf -> addOneOf(proto, oneOf.getName(), oneOf.getFields()));
        return proto.build();
    }

    /** An optional field is a oneof of its own, which gives it presence in proto3. */
    private static void addOneOf(DescriptorProto.Builder message, String name, List<FieldElement> fields) {
        for (FieldElement field : fields) {
            message.addField(
                    field(field.getName(), field.getTag(), field.getType()).setOneofIndex(message.getOneofDeclCount()));
        }
        message.addOneofDecl(OneofDescriptorProto.newBuilder().setName(name));
    }

    private static void addMap(DescriptorProto.Builder message, FieldElement map, String keyType, String valueType) {
        String entry = "_entry_" + map.getName();
        message.addNestedType(DescriptorProto.newBuilder()
                .setName(entry)
                .setOptions(MessageOptions.newBuilder().setMapEntry(true))
                .addField(field("key", 1, keyType))
                .addField(field("value", 2, valueType)));
        message.addField(field(map.getName(), map.getTag(), entry).setLabel(Label.LABEL_REPEATED));
    }

    private static FieldDescriptorProto.Builder field(String name, int number, String type) {
        FieldDescriptorProto.Builder field = FieldDescriptorProto.newBuilder()
                .setName(name)
                .setNumber(number)
                .setLabel(Label.LABEL_OPTIONAL);
        return SCALAR.matcher(type).matches()
                ? field.setType(FieldDescriptorProto.Type.valueOf("TYPE_" + type.toUpperCase(Locale.ROOT)))
                : field.setTypeName(type);
    }

    private static EnumDescriptorProto enumeration(EnumElement enumeration) {
        EnumDescriptorProto.Builder proto = EnumDescriptorProto.newBuilder().setName(enumeration.getName());
        for (EnumConstantElement constant : enumeration.getConstants()) {
            proto.addValue(EnumValueDescriptorProto.newBuilder()
                    .setName(constant.getName())
                    .setNumber(constant.getTag()));
        }
        return proto.build();
    }
}
