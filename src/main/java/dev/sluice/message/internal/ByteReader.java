package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/** Reads what {@link ByteWriter} wrote. Every length is checked against the remaining bytes before it is used. */
public final class ByteReader {
    private final byte[] array;
    private final int end;
    private int position;

    public ByteReader(byte[] array) {
        this(array, 0, array.length);
    }

    public ByteReader(byte[] array, int offset, int length) {
        this.array = array;
        this.position = offset;
        this.end = offset + length;
    }

    public static InvalidMessageException damaged(String what) {
        return new InvalidMessageException(null, "damaged encoding: " + what);
    }

    public boolean hasMore() {
        return position < end;
    }

    public int position() {
        return position;
    }

    public long varint() {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            byte next = array[take(1)];
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw damaged("a number does not end");
    }

    /** Reads a varint that must be a non-negative int, such as a length. */
    public int count() {
        long value = varint();
        if (value < 0 || value > Integer.MAX_VALUE) {
            throw damaged("a count is out of range");
        }
        return (int) value;
    }

    public long fixed(int bytes) {
        long value = 0;
        for (int at = take(bytes); at < position; at++) {
            value = value << 8 | (array[at] & 0xFF);
        }
        return value;
    }

    /** Reads a length, and returns a copy of that many bytes. */
    public byte[] sized() {
        return bytes(count());
    }

    /** Skips the next {@link #sized} field if it equals {@code expected}, and returns whether it did. */
    boolean skipIfSized(byte[] expected) {
        int start = position;
        boolean same = count() == expected.length
                && Arrays.equals(array, take(expected.length), position, expected, 0, expected.length);
        position = same ? position : start;
        return same;
    }

    public byte[] bytes(int length) {
        int start = take(length);
        return Arrays.copyOfRange(array, start, position);
    }

    /** As {@link #sized}, without a copy. */
    public ByteBuffer view() {
        return view(count());
    }

    public ByteBuffer view(int length) {
        return ByteBuffer.wrap(array, take(length), length);
    }

    public byte[] rest() {
        return Arrays.copyOfRange(array, take(end - position), end);
    }

    public String text() {
        return text(count());
    }

    public String text(int length) {
        int start = take(length);
        String text = new String(array, start, length, UTF_8);
        // The strict decoder is slow, and is needed only if the lenient one may have replaced something.
        if (text.indexOf('\uFFFD') >= 0 && Text.decode(Arrays.copyOfRange(array, start, position)) == null) {
            throw damaged("a name is not UTF-8");
        }
        return text;
    }

    public <T> List<T> list(Supplier<T> readItem) {
        return list(Integer.MAX_VALUE, readItem);
    }

    <T> List<T> list(int maxItems, Supplier<T> readItem) {
        int count = count();
        if (count > maxItems) {
            throw damaged("a list has " + count + " items, over the limit of " + maxItems);
        }
        List<T> items = new ArrayList<>(Math.min(count, 64));
        while (items.size() < count) {
            items.add(readItem.get());
        }
        return List.copyOf(items);
    }

    private int take(int bytes) {
        if (bytes < 0 || bytes > end - position) {
            throw damaged("it is cut short");
        }
        position += bytes;
        return position - bytes;
    }
}
