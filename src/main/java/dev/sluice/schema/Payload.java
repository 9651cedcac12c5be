package dev.sluice.schema;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * An encoded key or value, without its framing. The buffers are backed by arrays, and their positions never move.
 *
 * @param schemaId the schema's path below a registry's {@code /schemas/}, or null if the schema comes from a broker
 * @param headerRest if the id is in a header, what follows it there: for Protobuf, the message indexes
 */
public record Payload(@Nullable String schemaId, @Nullable ByteBuffer headerRest, ByteBuffer data) {
    private static final byte ID_FOLLOWS = 0;
    private static final byte GUID_FOLLOWS = 1;

    public static Payload unframed(ByteBuffer data) {
        return new Payload(null, null, data);
    }

    /** Returns the value of an inline KeyValue. */
    public static Payload valueOfPair(ByteBuffer pair) throws DecodingException {
        ByteBuffer in = pair.duplicate();
        try {
            int keyLength = in.getInt();
            in.position(in.position() + Math.max(0, keyLength));
            int length = in.getInt();
            if (length < 0) {
                throw new DecodingException("its pair has no value");
            }
            return unframed(in.slice(in.position(), length));
        } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
            throw DecodingException.cutShort();
        }
    }

    /**
     * Reads Confluent's framing, and returns null if the bytes are not framed.
     *
     * @param header the message's {@code __key_schema_id} or {@code __value_schema_id}, which replaces the prefix
     */
    public static @Nullable Payload framed(ByteBuffer bytes, byte @Nullable [] header) {
        ByteBuffer rest = header != null ? ByteBuffer.wrap(header) : bytes.duplicate();
        String id = readId(rest, header != null);
        if (id == null) {
            return null;
        }
        return header != null ? new Payload(id, rest, bytes) : new Payload(id, null, rest);
    }

    private static @Nullable String readId(ByteBuffer in, boolean mayBeGuid) {
        byte magic = in.hasRemaining() ? in.get() : -1;
        if (magic == ID_FOLLOWS && in.remaining() >= Integer.BYTES) {
            int id = in.getInt();
            return id >= 0 ? "ids/" + id : null;
        }
        return magic == GUID_FOLLOWS && mayBeGuid && in.remaining() >= 2 * Long.BYTES
                ? "guids/" + new UUID(in.getLong(), in.getLong())
                : null;
    }

    int offset() {
        return data.arrayOffset() + data.position();
    }
}
