package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * A value in a {@link Json} object whose text is produced in pieces, so that a large one is never in memory as a whole.
 *
 * @param retainedBytes about how much memory the source of the pieces takes
 */
public record StreamedJson(Iterable<byte[]> pieces, long retainedBytes) {
    /** A multiple of three, so that pieces of base64 need no padding. */
    private static final int SLICE_BYTES = 24 << 10;

    private static final int ITEMS_PER_PIECE = 128;

    /** A generator's output that takes a streamed value as it is, to produce the pieces later. */
    public interface Target {
        void defer(StreamedJson value);
    }

    /** Returns a JSON string of bytes that are UTF-8. */
    static StreamedJson text(ByteBuffer utf8) {
        // The generator escapes single bytes, so a slice may end within a character.
        return ofSlices(utf8, slice -> withoutEnds(out -> out.writeUTF8String(slice, 0, slice.length)));
    }

    static StreamedJson base64(ByteBuffer bytes) {
        return ofSlices(bytes, Base64.getEncoder()::encode);
    }

    private static StreamedJson ofSlices(ByteBuffer bytes, UnaryOperator<byte[]> encode) {
        Iterable<byte[]> pieces = () -> {
            ByteBuffer rest = bytes.duplicate();
            return new Pieces("\"", "", "\"", rest::hasRemaining, () -> {
                byte[] slice = new byte[Math.min(SLICE_BYTES, rest.remaining())];
                rest.get(slice);
                return encode.apply(slice);
            });
        };
        return new StreamedJson(pieces, bytes.capacity());
    }

    /** Returns a JSON object with a field for each entry, which is converted only when it is written. */
    public static <V> StreamedJson object(Map<String, V> entries, Function<V, Json> toJson, long retainedBytes) {
        Iterable<byte[]> pieces = () -> {
            Iterator<Map.Entry<String, V>> rest = entries.entrySet().iterator();
            return new Pieces("{", ",", "}", rest::hasNext, () -> {
                Json some = new Json();
                for (int i = 0; i < ITEMS_PER_PIECE && rest.hasNext(); i++) {
                    Map.Entry<String, V> entry = rest.next();
                    some.put(entry.getKey(), toJson.apply(entry.getValue()));
                }
                return withoutEnds(out -> Json.write(some, out));
            });
        };
        return new StreamedJson(pieces, retainedBytes);
    }

    /** Returns a JSON array of items that are produced only when they are written. */
    public static StreamedJson array(Iterable<Object> items, long retainedBytes) {
        Iterable<byte[]> pieces = () -> {
            Iterator<Object> rest = items.iterator();
            return new Pieces("[", ",", "]", rest::hasNext, () -> {
                List<Object> some = new ArrayList<>();
                while (some.size() < ITEMS_PER_PIECE && rest.hasNext()) {
                    some.add(rest.next());
                }
                return withoutEnds(out -> Json.write(some, out));
            });
        };
        return new StreamedJson(pieces, retainedBytes);
    }

    /** The generator must write to an {@link OutputStream}. */
    void writeTo(JsonGenerator out) throws IOException {
        // The generator writes the separator that precedes a value.
        out.writeRawValue("");
        out.flush();
        if (out.getOutputTarget() instanceof Target target) {
            target.defer(this);
            return;
        }
        for (byte[] piece : pieces) {
            ((OutputStream) out.getOutputTarget()).write(piece);
        }
    }

    /** Returns the text of a value without its quotes or brackets. */
    private static byte[] withoutEnds(ValueWriter value) {
        ByteArrayOutputStream text = new ByteArrayOutputStream(SLICE_BYTES / 4);
        try (JsonGenerator out = Json.FACTORY.createGenerator(text)) {
            value.write(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Arrays.copyOfRange(text.toByteArray(), 1, text.size() - 1);
    }

    private interface ValueWriter {
        void write(JsonGenerator out) throws IOException;
    }

    /** Puts delimiters around and between the pieces of a value's content. */
    private static final class Pieces implements Iterator<byte[]> {
        private final Queue<byte[]> ready = new ArrayDeque<>();
        private final byte[] separator;
        private final byte[] closing;
        private final BooleanSupplier hasContent;
        private final Supplier<byte[]> content;

        Pieces(String opening, String separator, String closing, BooleanSupplier hasContent, Supplier<byte[]> content) {
            this.separator = separator.getBytes(UTF_8);
            this.closing = closing.getBytes(UTF_8);
            this.hasContent = hasContent;
            this.content = content;
            ready.add((hasContent.getAsBoolean() ? opening : opening + closing).getBytes(UTF_8));
        }

        @Override
        public boolean hasNext() {
            return !ready.isEmpty() || hasContent.getAsBoolean();
        }

        @Override
        public byte[] next() {
            if (ready.isEmpty()) {
                ready.add(content.get());
                ready.add(hasContent.getAsBoolean() ? separator : closing);
            }
            return ready.remove();
        }
    }
}
