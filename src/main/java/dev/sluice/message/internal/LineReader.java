package dev.sluice.message.internal;

import dev.sluice.message.InvalidMessageException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** Reads the non-blank lines of an input, without their LF or CRLF, and without a leading byte-order mark. */
public final class LineReader {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long EACH_BYTE = 0x0101010101010101L;

    private final TextInput input;
    private long nextLineOffset;
    private long number;

    public LineReader(TextInput input) {
        this.input = input;
        this.nextLineOffset = input.textStart();
    }

    /** Returns the number of the current line. Numbers start at 1 and include blank lines. */
    public long number() {
        return number;
    }

    /** Returns the next line, which is valid until the next call, or null at the end. */
    public @Nullable ByteBuffer next() {
        while (true) {
            input.release(nextLineOffset);
            if (nextLineOffset >= input.end() && (nextLineOffset > input.end() || !input.fill())) {
                return null;
            }
            number++;
            long lineEnd = endOfLine();
            byte[] window = input.window();
            int from = input.index(nextLineOffset);
            int to = input.index(lineEnd);
            nextLineOffset = lineEnd + 1;
            if (to > from && window[to - 1] == '\r') {
                to--;
            }
            if (number == 1 && lineEnd == input.end()) {
                refuseCrLineEndings(window, from, to);
            }
            if (!isBlank(window, from, to)) {
                return ByteBuffer.wrap(window, from, to - from);
            }
        }
    }

    private static boolean isBlank(byte[] bytes, int from, int to) {
        int at = from;
        while (at < to && (bytes[at] == ' ' || bytes[at] == '\t')) {
            at++;
        }
        return at == to;
    }

    /** An input with carriage returns and no newline at all could be one line or many. */
    private static void refuseCrLineEndings(byte[] bytes, int from, int to) {
        for (int at = from; at < to; at++) {
            if (bytes[at] == '\r') {
                throw new InvalidMessageException(null, "the lines seem to end in CR alone; save them with LF or CRLF");
            }
        }
    }

    private long endOfLine() {
        long searched = nextLineOffset;
        do {
            int from = input.index(searched);
            searched += findNewline(input.window(), from, input.index(input.end())) - from;
        } while (searched == input.end() && input.fill());
        return searched;
    }

    /** Checks eight bytes at a time, because every byte that is sent as lines passes through this loop. */
    private static int findNewline(byte[] bytes, int from, int to) {
        int at = from;
        for (; at + Long.BYTES <= to; at += Long.BYTES) {
            long zeroAtNewline = (long) WORDS.get(bytes, at) ^ (EACH_BYTE * '\n');
            long found = (zeroAtNewline - EACH_BYTE) & ~zeroAtNewline & (EACH_BYTE << 7);
            if (found != 0) {
                return at + Long.numberOfTrailingZeros(found) / Byte.SIZE;
            }
        }
        while (at < to && bytes[at] != '\n') {
            at++;
        }
        return at;
    }
}
