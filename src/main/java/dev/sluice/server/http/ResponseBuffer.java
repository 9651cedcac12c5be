package dev.sluice.server.http;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/** Collects the next part of a streamed response. */
final class ResponseBuffer {
    private final ByteWriter bytes = new ByteWriter(1 << 10);
    private @Nullable JsonGenerator json;

    void add(byte[] more) {
        bytes.raw(more);
    }

    /** Adds the object on a line of its own. */
    void add(Json object) {
        try {
            if (json == null) {
                json = Json.FACTORY.createGenerator(new Sink());
            }
            object.writeLine(json);
            json.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    boolean isEmpty() {
        return bytes.size() == 0;
    }

    boolean hasRoom() {
        return bytes.size() < ResponseStream.PART_BYTES;
    }

    /** Returns the contents, and empties the buffer. */
    byte[] take() {
        byte[] taken = bytes.toArray();
        bytes.truncate(0);
        return taken;
    }

    private final class Sink extends OutputStream {
        @Override
        public void write(byte[] source, int offset, int length) {
            bytes.raw(source, offset, length);
        }

        @Override
        public void write(int one) {
            bytes.fixed(one, 1);
        }
    }
}
