package dev.sluice.cli.input;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.message.internal.LineReader;
import dev.sluice.message.internal.TextInput;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Divides an export into parts that each make one request. Only the agent parses the lines. */
public final class ExportReader {
    private static final int PART_BYTES = 512 << 10;

    /** No agent takes a larger request. */
    private static final int MAX_OBJECT_BYTES = 32 << 20;

    /** The text of one object, which has several lines if a tool has indented it. */
    private record Item(long line, ByteWriter text) {}

    /** Consecutive objects of an export. */
    public static final class Part {
        private final List<Item> items;

        private Part(List<Item> items) {
            this.items = items;
        }

        public long firstLine() {
            return items.get(0).line;
        }

        public ByteBuffer body() {
            ByteWriter body = new ByteWriter(
                    items.stream().mapToInt(item -> item.text.size()).sum());
            items.forEach(item -> body.raw(item.text.array(), 0, item.text.size()));
            return ByteBuffer.wrap(body.array(), 0, body.size());
        }

        /** Returns the two halves of this part, or none if it is a single object. */
        public List<Part> halves() {
            int half = items.size() / 2;
            return half == 0
                    ? List.of()
                    : List.of(new Part(items.subList(0, half)), new Part(items.subList(half, items.size())));
        }
    }

    private final LineReader lines;

    /** The object whose first line has been read. */
    private @Nullable Item open;

    private long lastLine;

    public ExportReader(InputStream in) {
        lines = new LineReader(TextInput.of(in, MAX_OBJECT_BYTES));
    }

    /** Returns the next part, or null at the end. */
    public @Nullable Part next() {
        List<Item> items = new ArrayList<>();
        try {
            for (long bytes = 0; bytes < PART_BYTES; ) {
                Item item = nextItem();
                if (item == null) {
                    break;
                }
                items.add(item);
                bytes += item.text.size();
            }
        } catch (InvalidMessageException e) {
            throw e.atLine(lines.number());
        }
        return items.isEmpty() ? null : new Part(items);
    }

    /**
     * An object ends where a line starts with a brace. Blank lines are kept, so that the agent's errors name the right
     * line.
     */
    private @Nullable Item nextItem() {
        for (ByteBuffer line = lines.next(); line != null; line = lines.next()) {
            Item earlier = open;
            for (; earlier != null && lastLine < lines.number(); lastLine++) {
                earlier.text.fixed('\n', 1);
            }
            lastLine = lines.number();
            boolean startsObject = line.get(line.position()) == '{';
            Item item = earlier == null || startsObject
                    ? new Item(lastLine, new ByteWriter(line.remaining() + 1))
                    : earlier;
            if (item.text.size() + line.remaining() > MAX_OBJECT_BYTES) {
                throw InvalidMessageException.overLimit(
                        null,
                        "an object is over the limit of " + MAX_OBJECT_BYTES
                                + " bytes; an export has one on each line");
            }
            item.text.raw(line.array(), line.position(), line.remaining());
            open = item;
            if (earlier != null && startsObject) {
                return earlier;
            }
        }
        Item last = open;
        open = null;
        return last;
    }
}
