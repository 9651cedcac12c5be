package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.NumberOutput;
import dev.sluice.message.StoredMessage;
import dev.sluice.message.internal.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes the lines of {@link MessageJson#ofLogEntry} straight to a generator, without building their objects. Not thread-safe. */
public final class MessageLineWriter implements MessageJson.Output {
    private static final int ID_PREFIX_BYTES = 17;
    private static final int MAX_ID_BYTES = ID_PREFIX_BYTES + 19;

    private final JsonGenerator out;

    /** Starts with the text of {@link #runId} and a dash, which consecutive messages share. */
    private byte[] id = idPrefix(0);

    private long runId;

    /** The generator must write to an {@link java.io.OutputStream}. */
    public MessageLineWriter(JsonGenerator out) {
        this.out = out;
    }

    /** Writes the line of a message, with the clusters that have yet to get it. */
    public void write(StoredMessage message, List<String> pending) throws IOException {
        out.writeStartObject();
        MessageJson.writeLogEntry(message, this);
        put(MessageJson.Field.PENDING, pending.isEmpty() ? null : pending);
        out.writeEndObject();
        out.writeRaw('\n');
    }

    @Override
    public void put(MessageJson.Field field, @Nullable Object value) {
        if (value != null) {
            try {
                out.writeFieldName(field.encoded);
                Json.write(value, out);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    @Override
    public void putNumber(MessageJson.Field field, long number) {
        try {
            out.writeFieldName(field.encoded);
            out.writeNumber(number);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void putId(MessageJson.Field field, long run, long position) {
        if (run != runId) {
            runId = run;
            id = idPrefix(run);
        }
        try {
            out.writeFieldName(field.encoded);
            out.writeRawUTF8String(id, 0, NumberOutput.outputLong(position, id, ID_PREFIX_BYTES));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static byte[] idPrefix(long runId) {
        return Arrays.copyOf(new LocalId(runId, 0).toString().getBytes(US_ASCII), MAX_ID_BYTES);
    }

    @Override
    public void putBytes(MessageJson.Field field, ByteBuffer bytes) {
        try {
            if (isShortText(bytes)) {
                out.writeFieldName(field.encoded);
                out.writeUTF8String(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
            } else {
                new Json().putBuffer(field.jsonName(), bytes).writeFields(out);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean isShortText(ByteBuffer bytes) {
        return bytes.hasArray() && bytes.remaining() <= Json.MAX_INLINE_BYTES && Text.isUtf8(bytes);
    }
}
