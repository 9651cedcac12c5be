package dev.sluice.message;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A key and a value that together are the content of a message. Either may be null. */
public final class KeyValue {
    private static final int NULL_LENGTH = -1;

    private final byte @Nullable [] key;
    private final byte @Nullable [] value;

    public KeyValue(byte @Nullable [] key, byte @Nullable [] value) {
        this.key = copy(key);
        this.value = copy(value);
    }

    public static KeyValue of(@Nullable String key, @Nullable String value) {
        return new KeyValue(key == null ? null : key.getBytes(UTF_8), value == null ? null : value.getBytes(UTF_8));
    }

    public byte @Nullable [] getKey() {
        return copy(key);
    }

    public byte @Nullable [] getValue() {
        return copy(value);
    }

    /** Pulsar's INLINE layout: a 4-byte length and the bytes, for the key and then the value. */
    ByteBuffer encodeInline() {
        ByteBuffer out = ByteBuffer.allocate(encodedLength(key) + encodedLength(value));
        writePart(key, out);
        writePart(value, out);
        return out.flip();
    }

    static KeyValue decodeInline(@Nullable ByteBuffer payload) {
        ByteBuffer in = payload == null ? ByteBuffer.allocate(0) : payload.duplicate();
        KeyValue pair = new KeyValue(readPart(in), readPart(in));
        if (in.hasRemaining()) {
            throw new InvalidMessageException(null, "damaged encoding: bytes follow an inline KeyValue");
        }
        return pair;
    }

    private static int encodedLength(byte @Nullable [] part) {
        return Integer.BYTES + (part == null ? 0 : part.length);
    }

    private static void writePart(byte @Nullable [] part, ByteBuffer out) {
        if (part == null) {
            out.putInt(NULL_LENGTH);
        } else {
            out.putInt(part.length).put(part);
        }
    }

    private static byte @Nullable [] readPart(ByteBuffer in) {
        int length = in.remaining() < Integer.BYTES ? Integer.MAX_VALUE : in.getInt();
        if (length == NULL_LENGTH) {
            return null;
        }
        if (length < 0 || length > in.remaining()) {
            throw new InvalidMessageException(null, "damaged encoding: an inline KeyValue is cut short");
        }
        byte[] part = new byte[length];
        in.get(part);
        return part;
    }

    static byte @Nullable [] copy(byte @Nullable [] bytes) {
        return bytes == null ? null : bytes.clone();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof KeyValue that && Arrays.equals(key, that.key) && Arrays.equals(value, that.value);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(key) + Arrays.hashCode(value);
    }
}
