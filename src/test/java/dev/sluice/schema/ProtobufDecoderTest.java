package dev.sluice.schema;

import static dev.sluice.schema.AvroDecoderTest.payload;
import static dev.sluice.schema.AvroDecoderTest.text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProtobufDecoderTest {
    private static final int LIMIT = 1 << 16;
    private static final SchemaSource SHOP =
            new SchemaSource("PROTOBUF", """
            syntax = "proto3";
            package shop;
            import "money.proto";
            import "google/protobuf/timestamp.proto";
            import "google/type/dayofweek.proto";
            option java_package = "com.example";
            message Node { Node next = 1; repeated Node children = 2; }
            /* A comment. */
            message Product {
              map<int32, string> labels = 7;
              message Part { string code = 1; }
              enum Kind { TEA = 0; COFFEE = 1; }
              string product_name = 1 [(confluent.field_meta) = { doc: "x" }];
              uint64 id = 2;
              Kind kind = 3;
              optional int32 stock = 4;
              repeated sint32 sizes = 5;
              base.Money price = 6;
              oneof owner { string person = 8; Part part = 9; }
              google.protobuf.Timestamp made = 10;
              google.protobuf.Struct extra = 11;
              google.protobuf.DoubleValue weight = 12;
              confluent.type.Decimal tax = 13;
              google.type.DayOfWeek day = 14;
            }""", List.of(new SchemaSource.Reference("money.proto", """
            syntax = "proto3"; package base; message Money { int64 cents = 1; string currency = 2; }""")));

    /** The message indexes of Product: a count of 1, and the index 1. */
    private static final byte[] PRODUCT = {2, 2};

    @Test
    void everyTypeBecomesJsonThatFiltersCanUse() throws IOException {
        assertThat(json(SHOP, PRODUCT, fullProduct())).isEqualTo("""
                {"product_name":"thé","id":18446744073709551615,"kind":"COFFEE","stock":0,"sizes":[-1,2],\
                "price":{"cents":250,"currency":""},"labels":{"0":"zero","5":"five"},"part":{"code":"p"},\
                "made":"1970-01-01T00:01:00.500000000Z","extra":{"a":[1.5,null,"x"]},"weight":0.0,"tax":0.19}""");
    }

    @Test
    void fieldsWithoutPresenceHaveTheirDefaults() throws IOException {
        assertThat(json(SHOP, PRODUCT))
                .isEqualTo("{\"product_name\":\"\",\"id\":0,\"kind\":\"TEA\",\"sizes\":[],\"labels\":{}}");
    }

    @Test
    void concatenatedMessagesAreMergedAsProtobufDemands() throws IOException {
        byte[] first = product("id: 1 sizes: 1 price {cents: 5} person: 'p' labels {key: 1 value: 'old'}");
        byte[] second = product("id: 2 sizes: 2 price {currency: 'EUR'} part {} labels {key: 1 value: 'new'}");
        byte[] unpackedSizeUnknownFieldAndDay = {5 << 3, 6, 15 << 3, 1, 14 << 3, 3};

        assertThat(json(SHOP, PRODUCT, first, second, unpackedSizeUnknownFieldAndDay))
                .isEqualTo("""
                {"product_name":"","id":2,"kind":"TEA","sizes":[1,2,3],"price":{"cents":5,"currency":"EUR"},\
                "labels":{"1":"new"},"part":{"code":""},"day":3}""");
    }

    @Test
    void theIndexesChooseTheTypeInThePrefixOrInAHeader() throws IOException {
        byte[] part = {1 << 3 | 2, 1, 'p'};
        byte[] header = ByteBuffer.allocate(20)
                .put((byte) 1)
                .putLong(1)
                .putLong(2)
                .put(new byte[] {4, 2, 0})
                .array();
        Payload inHeader = Payload.framed(ByteBuffer.wrap(part), header);

        assertThat(json(SHOP, new byte[] {0})).isEqualTo("{\"children\":[]}");
        assertThat(json(SHOP, new byte[] {4, 2, 0}, part)).isEqualTo("{\"code\":\"p\"}");
        assertThat(json(SHOP, new byte[] {1, 1})).as("without the zigzag").isEqualTo(json(SHOP, PRODUCT));
        assertThat(inHeader.schemaId()).isEqualTo("guids/00000000-0000-0001-0000-000000000002");
        assertThat(text(PayloadDecoder.of(SHOP).toJson(inHeader, LIMIT))).isEqualTo("{\"code\":\"p\"}");
        assertThatThrownBy(() -> json(SHOP, new byte[] {2, 8}))
                .hasMessageContaining("no message type with the index 4");
    }

    @Test
    void aDescriptorGivesTheSameAsItsText() throws IOException {
        String descriptor = Base64.getEncoder()
                .encodeToString(ProtoFiles.link(SHOP).toProto().toByteArray());

        assertThat(json(new SchemaSource("PROTOBUF", descriptor, SHOP.references()), PRODUCT, fullProduct()))
                .isEqualTo(json(SHOP, PRODUCT, fullProduct()));
    }

    @Test
    void aDescriptorOfAnEditionMayHaveDelimitedFields() throws IOException {
        FileDescriptorProto file = TextFormat.parse("""
                syntax: "editions" edition: EDITION_2023
                message_type { name: "A"
                  field { name: "n" number: 1 type: TYPE_INT32 label: LABEL_OPTIONAL }
                  field { name: "a" number: 2 type: TYPE_MESSAGE type_name: "A" label: LABEL_OPTIONAL
                          options { features { message_encoding: DELIMITED } } } }""", FileDescriptorProto.class);
        SchemaSource source =
                new SchemaSource("PROTOBUF", Base64.getEncoder().encodeToString(file.toByteArray()), List.of());

        assertThat(json(source, new byte[] {0, 2 << 3 | 3, 1 << 3, 5, 2 << 3 | 4}))
                .isEqualTo("{\"a\":{\"n\":5}}");
    }

    @Test
    void depthAndMemoryAreBounded() throws IOException {
        ByteString deep = ByteString.copyFrom(new byte[] {10, 0});
        for (int depth = 0; depth < 200; depth++) {
            deep = BytesValue.of(deep).toByteString();
        }
        byte[] nested = deep.toByteArray();
        byte[] manyChildren = "\22\0".repeat(100_000).getBytes(UTF_8);

        assertThatThrownBy(() -> json(SHOP, new byte[] {0}, nested)).hasMessageContaining("100 levels");
        assertThatThrownBy(() -> json(SHOP, new byte[] {0}, manyChildren))
                .isInstanceOf(DecodingException.TooLarge.class);
        assertThatThrownBy(() -> json(
                        new SchemaSource("PROTOBUF", "message A{/*}*/ option o='\\'}';//}\n".repeat(5_000), List.of())))
                .hasMessageContaining("100 levels");
    }

    @Test
    void damagedPayloadsGiveJsonOrAnError() throws IOException {
        AvroDecoderTest.assertSurvivesDamage(PayloadDecoder.of(SHOP), Bytes.concat(PRODUCT, fullProduct()));
    }

    private static byte[] fullProduct() throws IOException {
        return product("""
                product_name: 'thé' id: 18446744073709551615 kind: COFFEE stock: 0 sizes: [-1, 2] price {cents: 250}
                labels {key: 5 value: 'five'} labels {key: 0 value: 'zero'} part {code: 'p'}
                made {seconds: 60 nanos: 500000000} weight {} tax {value: '\\023' scale: 2}
                extra {fields {key: 'a' value {list_value {
                  values {number_value: 1.5} values {null_value: NULL_VALUE} values {string_value: 'x'}}}}}""");
    }

    private static byte[] product(String text) throws IOException {
        DynamicMessage.Builder message =
                DynamicMessage.newBuilder(ProtoFiles.link(SHOP).findMessageTypeByName("Product"));
        TextFormat.merge(text, message);
        return message.build().toByteArray();
    }

    private static String json(SchemaSource source, byte[]... parts) throws DecodingException {
        return text(PayloadDecoder.of(source).toJson(payload(Bytes.concat(parts)), LIMIT));
    }
}
