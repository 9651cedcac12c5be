package dev.sluice.message.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collection;
import java.util.function.Consumer;

/** Writes the primitives that all of Sluice's encodings are made of. {@link ByteReader} reads them. */
public final class ByteWriter {
    private byte[] array;
    private int size;

    public ByteWriter() {
        this(64);
    }

    public ByteWriter(int capacity) {
        this(new byte[capacity]);
    }

    /** Writes into the given array for as long as it is large enough. */
    public ByteWriter(byte[] array) {
        this.array = array;
    }

    /** Seven bits a byte, lowest first. */
    public ByteWriter varint(long value) {
        if (value >>> 7 == 0 && size < array.length) {
            array[size++] = (byte) value;
            return this;
        }
        reserve(10);
        long rest = value;
        while ((rest & ~0x7FL) != 0) {
            array[size++] = (byte) (rest | 0x80);
            rest >>>= 7;
        }
        array[size++] = (byte) rest;
        return this;
    }

    /** Big-endian, so that keys sort by value. */
    public ByteWriter fixed(long value, int bytes) {
        reserve(bytes);
        for (int shift = (bytes - 1) * 8; shift >= 0; shift -= 8) {
            array[size++] = (byte) (value >>> shift);
        }
        return this;
    }

    public ByteWriter raw(byte[] bytes) {
        return raw(bytes, 0, bytes.length);
    }

    public ByteWriter raw(byte[] bytes, int offset, int length) {
        // Checked here too, because the native compiler does not inline the call.
        if (length > array.length - size) {
            reserve(length);
        }
        System.arraycopy(bytes, offset, array, size, length);
        size += length;
        return this;
    }

    /** Writes the length as a varint, and then the bytes. */
    public ByteWriter sized(byte[] bytes) {
        return varint(bytes.length).raw(bytes);
    }

    public ByteWriter sized(ByteBuffer bytes) {
        int length = bytes.remaining();
        varint(length);
        if (bytes.hasArray()) {
            return raw(bytes.array(), bytes.arrayOffset() + bytes.position(), length);
        }
        reserve(length);
        bytes.get(bytes.position(), array, size, length);
        size += length;
        return this;
    }

    public ByteWriter text(String text) {
        return sized(text.getBytes(UTF_8));
    }

    public <T> ByteWriter list(Collection<T> items, Consumer<T> writeItem) {
        varint(items.size());
        items.forEach(writeItem);
        return this;
    }

    public int size() {
        return size;
    }

    public void truncate(int newSize) {
        size = newSize;
    }

    /** Returns the backing array, whose first {@link #size} bytes are in use. Valid until the next write. */
    public byte[] array() {
        return array;
    }

    public byte[] toArray() {
        return Arrays.copyOf(array, size);
    }

    private void reserve(int bytes) {
        if (bytes > array.length - size) {
            // With some slack, the small fields that follow a large value do not double the array.
            int needed = Math.addExact(size, bytes);
            array = Arrays.copyOf(array, Math.max(needed + needed / 64, array.length * 2));
        }
    }
}
