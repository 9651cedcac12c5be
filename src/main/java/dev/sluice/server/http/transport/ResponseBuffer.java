package dev.sluice.server.http.transport;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.Json;
import dev.sluice.message.internal.StreamedJson;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Collects the next part of a response. It keeps no memory between two parts, since a stream may be idle for long. */
public final class ResponseBuffer {
    private static final int MIN_CAPACITY = 256;
    private static final int MAX_INITIAL_CAPACITY = 256 << 10;

    private ResponsePart part = new ResponsePart();
    private @Nullable ByteWriter bytes;
    private @Nullable JsonGenerator json;

    /** The parts of a stream tend to have the same size. */
    private int initialCapacity = MIN_CAPACITY;

    public static ResponsePart partOf(Json object) {
        ResponseBuffer buffer = new ResponseBuffer();
        buffer.add(object);
        return buffer.take();
    }

    /** The array must not be changed afterwards. */
    public void add(byte[] more) {
        if (more.length < ResponseStream.PART_BYTES) {
            bytes().raw(more);
        } else {
            moveBytesToPart();
            part.add(ByteBuffer.wrap(more));
        }
    }

    /** Adds the object on a line of its own. */
    public void add(Json object) {
        addLines(object::writeLine);
    }

    /** Writes whole lines of JSON. */
    public interface Lines {
        void writeTo(JsonGenerator out) throws IOException;
    }

    public void addLines(Lines lines) {
        try {
            if (json == null) {
                json = Json.FACTORY.createGenerator(new Sink());
            }
            lines.writeTo(json);
            json.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public boolean isEmpty() {
        return size() == 0;
    }

    public boolean hasRoom() {
        return size() < ResponseStream.PART_BYTES;
    }

    private long size() {
        return part.length() + (bytes == null ? 0 : bytes.size());
    }

    /** Returns the contents, and empties the buffer. */
    public ResponsePart take() {
        closeGenerator();
        int size = bytes == null ? 0 : bytes.size();
        moveBytesToPart();
        initialCapacity = Math.min(MAX_INITIAL_CAPACITY, MIN_CAPACITY + size + size / 16);
        ResponsePart taken = part;
        part = new ResponsePart();
        return taken;
    }

    private void closeGenerator() {
        try {
            if (json != null) {
                json.close();
                json = null;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private ByteWriter bytes() {
        if (bytes == null) {
            bytes = new ByteWriter(initialCapacity);
            initialCapacity = MIN_CAPACITY;
        }
        return bytes;
    }

    private void moveBytesToPart() {
        if (bytes != null) {
            part.add(ByteBuffer.wrap(bytes.array(), 0, bytes.size()));
            bytes = null;
        }
    }

    private final class Sink extends OutputStream implements StreamedJson.Target {
        @Override
        public void write(byte[] source, int offset, int length) {
            bytes().raw(source, offset, length);
        }

        @Override
        public void write(int one) {
            bytes().fixed(one, 1);
        }

        @Override
        public void defer(StreamedJson value) {
            moveBytesToPart();
            part.add(value);
        }
    }
}
