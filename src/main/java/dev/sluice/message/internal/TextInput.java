package dev.sluice.message.internal;

import dev.sluice.message.InvalidMessageException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A sliding window of bytes over text in an array or a stream. Offsets count from the start of the input. A read never
 * blocks for more than one byte, so interactive input is seen at once.
 */
public final class TextInput {
    private static final byte[] UTF8_BOM = {(byte) 0xEF, (byte) 0xBB, (byte) 0xBF};
    private static final int READ_BYTES = 64 << 10;
    private static final InputStream NO_STREAM = InputStream.nullInputStream();

    private final InputStream stream;
    private final int maxItemBytes;
    private byte[] window;
    private long windowStart;
    private int filled;
    private long keepFrom;

    private TextInput(InputStream stream, int maxItemBytes, byte[] window, int filled) {
        this.stream = stream;
        this.maxItemBytes = maxItemBytes;
        this.window = window;
        this.filled = filled;
    }

    public static TextInput of(byte[] bytes, int length) {
        return of(bytes, length, Integer.MAX_VALUE);
    }

    /** Input in which a reader need not decode a value that is far longer than {@code maxItemBytes}. */
    public static TextInput of(byte[] bytes, int length, int maxItemBytes) {
        return new TextInput(NO_STREAM, maxItemBytes, bytes, length);
    }

    /** Input whose lines or objects are each at most {@code maxItemBytes} long. */
    public static TextInput of(InputStream stream, int maxItemBytes) {
        return new TextInput(stream, maxItemBytes, new byte[READ_BYTES], 0);
    }

    /** The offset of the first byte after a byte-order mark. */
    long textStart() {
        if (startsWith((byte) 0xFF, (byte) 0xFE) || startsWith((byte) 0xFE, (byte) 0xFF)) {
            throw new InvalidMessageException(null, "the input is UTF-16; save it as UTF-8");
        }
        if (startsWith((byte) 0x1F, (byte) 0x8B)) {
            throw new InvalidMessageException(null, "the input is compressed with gzip; pipe it through gunzip");
        }
        return startsWith(UTF8_BOM) ? UTF8_BOM.length : 0;
    }

    int maxItemBytes() {
        return maxItemBytes;
    }

    byte[] window() {
        return window;
    }

    int index(long offset) {
        return (int) (offset - windowStart);
    }

    long end() {
        return windowStart + filled;
    }

    /** Returns whether the whole input is in the window, which then never moves. */
    boolean isInMemory() {
        return stream == NO_STREAM;
    }

    /** Returns a range of the input, which stays valid when the window moves. */
    ByteBuffer slice(long from, long to) {
        return isInMemory()
                ? ByteBuffer.wrap(window, index(from), (int) (to - from))
                : ByteBuffer.wrap(Arrays.copyOfRange(window, index(from), index(to)));
    }

    /** Lets the window move past everything before this offset. */
    void release(long offset) {
        keepFrom = offset;
    }

    /** Reads more input. Returns false at the end. */
    boolean fill() {
        try {
            int first = stream.read();
            if (first < 0) {
                return false;
            }
            makeRoom();
            window[filled++] = (byte) first;
            filled += Math.max(0, stream.read(window, filled, Math.min(stream.available(), window.length - filled)));
            return true;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void makeRoom() {
        int dropped = index(keepFrom);
        int kept = filled - dropped;
        if (kept > maxItemBytes) {
            throw InvalidMessageException.overLimit(
                    null, "the message is over the limit of " + maxItemBytes + " bytes");
        }
        if (window.length - filled < READ_BYTES / 2) {
            byte[] target = kept > window.length / 2 ? new byte[window.length * 2] : window;
            System.arraycopy(window, dropped, target, 0, kept);
            window = target;
            windowStart = keepFrom;
            filled = kept;
        }
    }

    private boolean startsWith(byte... prefix) {
        for (int i = 0; i < prefix.length; i++) {
            if ((i == filled && !fill()) || window[i] != prefix[i]) {
                return false;
            }
        }
        return true;
    }
}
