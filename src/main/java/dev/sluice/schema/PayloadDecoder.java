package dev.sluice.schema;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonPointer;
import com.google.common.base.Utf8;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.JsonField;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;

/** A parsed schema, which turns the payloads that were written with it into JSON. Thread-safe. */
public abstract sealed class PayloadDecoder permits AvroDecoder, ProtobufDecoder, JsonDecoder, IntegerDecoder {
    static final int MAX_DEPTH = 100;

    /** Printing a decimal takes time that grows faster than its length. */
    private static final int MAX_DECIMAL_BYTES = 256;

    private static final int MAX_DECIMAL_SCALE = 1_000;

    /** A name is repeated in the full name of all that it contains, so a long one would multiply a schema's size. */
    private static final int MAX_NAME_CHARS = 256;

    public static PayloadDecoder of(SchemaSource source) throws DecodingException {
        if (source.chars() > SchemaSource.MAX_CHARS) {
            throw new DecodingException("it has more than " + SchemaSource.MAX_CHARS + " characters");
        }
        try {
            return switch (source.type()) {
                case SchemaSource.AVRO -> new AvroDecoder(source);
                case SchemaSource.PROTOBUF -> new ProtobufDecoder(ProtoFiles.link(source));
                case SchemaSource.JSON -> new JsonDecoder();
                case "INT8", "INT16", "INT32", "INT64" -> new IntegerDecoder();
                default -> throw new DecodingException("it is of a kind that is not supported: " + source.type());
            };
        } catch (IOException | RuntimeException e) {
            throw DecodingException.of(e);
        } catch (StackOverflowError e) {
            // The libraries' parsers recurse without a limit of their own.
            throw new DecodingException("it is nested too deeply");
        }
    }

    /** Returns the payload as JSON. The work takes a few times {@code maxBytes} of memory at most. */
    public ByteBuffer toJson(Payload payload, int maxBytes) throws DecodingException {
        return compactJson(payload, maxBytes);
    }

    /** Returns a key's plain value: the text of a string, or else JSON without white space. */
    public final byte[] toPlainKey(Payload payload, int maxBytes) throws DecodingException {
        ByteBuffer json = compactJson(payload, maxBytes);
        try {
            return json.get(0) == '"'
                    ? Objects.requireNonNull(JsonField.find(json, JsonPointer.empty()))
                            .content()
                            .array()
                    : Arrays.copyOf(json.array(), json.remaining());
        } catch (IOException e) {
            throw DecodingException.of(e);
        }
    }

    private ByteBuffer compactJson(Payload payload, int maxBytes) throws DecodingException {
        BoundedOutput json = new BoundedOutput(maxBytes);
        try (JsonGenerator out = Json.FACTORY.createGenerator(json)) {
            write(payload, out, maxBytes);
        } catch (IOException | RuntimeException e) {
            throw DecodingException.of(e);
        }
        return ByteBuffer.wrap(json.bytes.array(), 0, json.bytes.size());
    }

    /** @param maxBytes bounds any memory that is needed besides the output, which {@code out} bounds */
    abstract void write(Payload payload, JsonGenerator out, int maxBytes) throws IOException;

    static void checkDepth(int depth) throws DecodingException {
        if (depth > MAX_DEPTH) {
            throw new DecodingException("it is nested more than " + MAX_DEPTH + " levels deep");
        }
    }

    static void checkName(String name) throws DecodingException {
        if (name.length() > MAX_NAME_CHARS) {
            throw new DecodingException("it has a name of more than " + MAX_NAME_CHARS + " characters");
        }
    }

    static void writeText(byte[] array, int offset, int length, JsonGenerator out) throws IOException {
        if (!Utf8.isWellFormed(array, offset, length)) {
            throw new DecodingException("a string in it is not UTF-8");
        }
        out.writeUTF8String(array, offset, length);
    }

    /** Writes a decimal whose digits are a big-endian number in two's complement. */
    static void writeDecimal(byte[] array, int offset, int length, int scale, JsonGenerator out) throws IOException {
        if (length > MAX_DECIMAL_BYTES || Math.abs((long) scale) > MAX_DECIMAL_SCALE) {
            throw new DecodingException("a decimal in it has too many digits");
        }
        BigInteger digits = length == 0 ? BigInteger.ZERO : new BigInteger(array, offset, length);
        out.writeNumber(new BigDecimal(digits, scale).toPlainString());
    }

    /** A few bytes can stand for any amount of JSON, as in an array of nulls. So this limit bounds the time too. */
    private static final class BoundedOutput extends OutputStream {
        private final ByteWriter bytes = new ByteWriter(0);
        private final int maxBytes;

        BoundedOutput(int maxBytes) {
            this.maxBytes = maxBytes;
        }

        @Override
        public void write(byte[] source, int offset, int length) throws DecodingException {
            if (length > maxBytes - bytes.size()) {
                throw new DecodingException.TooLarge(maxBytes);
            }
            bytes.raw(source, offset, length);
        }

        @Override
        public void write(int one) throws DecodingException {
            write(new byte[] {(byte) one}, 0, 1);
        }
    }
}
