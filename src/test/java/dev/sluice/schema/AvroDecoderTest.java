package dev.sluice.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.core.JsonPointer;
import dev.sluice.message.internal.JsonField;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.junit.jupiter.api.Test;

class AvroDecoderTest {
    private static final int LIMIT = 1 << 16;
    private static final String ALL_TYPES = """
            {"type": "record", "name": "Product", "fields": [
              {"name": "name", "type": "string"},
              {"name": "id", "type": "long"},
              {"name": "weight", "type": "float"},
              {"name": "note", "type": ["null", "string"]},
              {"name": "stock", "type": ["null", "int"]},
              {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["TEA", "COFFEE"]}},
              {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
              {"name": "tags", "type": {"type": "array", "items": "string"}},
              {"name": "sizes", "type": {"type": "map", "values": "boolean"}},
              {"name": "hash", "type": {"type": "fixed", "name": "Hash", "size": 2}}]}""";

    @Test
    void everyTypeBecomesPlainJson() throws IOException {
        assertThat(json(ALL_TYPES, product())).isEqualTo("""
                {"name":"thé \\"vert\\"","id":9223372036854775807,"weight":0.1,"note":null,"stock":7,"kind":"COFFEE",\
                "price":-2.50,"tags":["a","b"],"sizes":{"large":true},"hash":"AQI="}""");
    }

    @Test
    void aSchemaMayUseTheTypesOfItsReferences() throws IOException {
        SchemaSource source = new SchemaSource("AVRO", """
                {"type": "record", "name": "Order", "fields": [{"name": "total", "type": "shop.Money"}]}""", List.of(new SchemaSource.Reference("shop.Money", """
                        {"type": "record", "name": "shop.Money", "fields": [{"name": "cents", "type": "int"}]}""")));

        assertThat(text(PayloadDecoder.of(SchemaSource.decode(source.encode()))
                        .toJson(payload(new byte[] {10}), LIMIT)))
                .isEqualTo("{\"total\":{\"cents\":5}}");
    }

    @Test
    void aKeyIsItsTextOrItsJson() throws IOException {
        assertThat(decoder("\"string\"").toPlainKey(payload(new byte[] {4, '"', 'a'}), LIMIT))
                .asString()
                .isEqualTo("\"a");
        assertThat(decoder("\"long\"").toPlainKey(payload(new byte[] {84}), LIMIT))
                .asString()
                .isEqualTo("42");
        assertThat(PayloadDecoder.of(new SchemaSource("JSON", "", List.of()))
                        .toPlainKey(payload("{ \"id\": 1.50, \"shop\": \"\\u00e9\" }".getBytes(UTF_8)), LIMIT))
                .asString(UTF_8)
                .isEqualTo("{\"id\":1.50,\"shop\":\"é\"}");
    }

    @Test
    void aFewBytesCannotClaimMuchMemoryOrTime() {
        byte[] billion = {(byte) 0x80, (byte) 0xA8, (byte) 0xD6, (byte) 0xB9, 7};
        byte[] deep = new byte[10_000];
        Arrays.fill(deep, (byte) 2);

        assertThatThrownBy(() -> json("\"string\"", billion)).hasMessage("it is cut short");
        assertThatThrownBy(() -> json("{\"type\": \"array\", \"items\": \"null\"}", billion))
                .isInstanceOf(DecodingException.TooLarge.class);
        assertThatThrownBy(() -> json("""
                {"type": "record", "name": "N", "fields": [{"name": "next", "type": ["null", "N"]}]}""", deep)).hasMessageContaining("100 levels");
        assertThatThrownBy(() -> json("""
                {"type": "record", "name": "N", "fields": [{"name": "self", "type": "N"}]}""", new byte[0])).hasMessageContaining("100 levels");
    }

    @Test
    void aSchemaThatCannotBeUsedIsRefusedWithItsCause() {
        assertThatThrownBy(() -> decoder("\"Unknown\"")).hasMessageContaining("nor its references define");
        assertThatThrownBy(() -> decoder(ALL_TYPES.replace("Product", "a.".repeat(200) + "b")))
                .hasMessageContaining("a name of");
        assertThatThrownBy(() -> decoder("[".repeat(100_000))).isInstanceOf(DecodingException.class);
        assertThatThrownBy(() -> decoder(" ".repeat(300_000) + "\"int\"")).hasMessageContaining("more than 262144");
        assertThatThrownBy(() -> PayloadDecoder.of(new SchemaSource("XML", "", List.of())))
                .hasMessageContaining("XML");
    }

    @Test
    void damagedPayloadsGiveJsonOrAnError() throws IOException {
        assertSurvivesDamage(decoder(ALL_TYPES), product());
    }

    static void assertSurvivesDamage(PayloadDecoder decoder, byte[] intact) throws IOException {
        Random random = new Random(1);
        int refused = 0;
        for (int round = 0; round < 2_000; round++) {
            byte[] bytes = Arrays.copyOf(intact, intact.length - (round % 4 == 0 ? random.nextInt(intact.length) : 0));
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            try {
                assertThat(JsonField.find(decoder.toJson(payload(bytes), LIMIT), JsonPointer.empty()))
                        .isNotNull();
            } catch (DecodingException e) {
                refused++;
            }
        }
        assertThat(refused).isBetween(200, 1_900);
    }

    private static byte[] product() throws IOException {
        Schema schema = new Schema.Parser().parse(ALL_TYPES);
        GenericRecord product = new GenericRecordBuilder(schema)
                .set("name", "thé \"vert\"")
                .set("id", Long.MAX_VALUE)
                .set("weight", 0.1f)
                .set("note", null)
                .set("stock", 7)
                .set("kind", new GenericData.EnumSymbol(schema.getField("kind").schema(), "COFFEE"))
                .set("price", ByteBuffer.wrap(BigInteger.valueOf(-250).toByteArray()))
                .set("tags", List.of("a", "b"))
                .set("sizes", Map.of("large", true))
                .set("hash", new GenericData.Fixed(schema.getField("hash").schema(), new byte[] {1, 2}))
                .build();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        // This encoder writes the sizes of blocks, which the ordinary one leaves out.
        BinaryEncoder encoder = EncoderFactory.get().blockingBinaryEncoder(bytes, null);
        new GenericDatumWriter<GenericRecord>(schema).write(product, encoder);
        encoder.flush();
        return bytes.toByteArray();
    }

    private static PayloadDecoder decoder(String schema) throws DecodingException {
        return PayloadDecoder.of(new SchemaSource("AVRO", schema, List.of()));
    }

    private static String json(String schema, byte[] bytes) throws DecodingException {
        return text(decoder(schema).toJson(payload(bytes), LIMIT));
    }

    /** Frames the bytes, and puts them in the middle of an array as they are in a row. */
    static Payload payload(byte[] bytes) {
        ByteBuffer array = ByteBuffer.allocate(bytes.length + 20)
                .position(3)
                .put((byte) 0)
                .putInt(1)
                .put(bytes);
        return Payload.framed(array.slice(3, bytes.length + 5), null);
    }

    static String text(ByteBuffer json) {
        return UTF_8.decode(json).toString();
    }
}
