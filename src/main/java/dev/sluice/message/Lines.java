package dev.sluice.message;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** The lines of an input that are not blank, without their LF or CRLF and without a leading byte-order mark. */
public final class Lines {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long EACH_BYTE = 0x0101010101010101L;

    private final Input input;
    private long next;
    private long number;

    public Lines(Input input) {
        this.input = input;
        this.next = input.textStart();
    }

    /** The number of the line last begun, counting from 1 and counting blank ones. */
    public long number() {
        return number;
    }

    /** The next line, valid until the next call, or null at the end. */
    public @Nullable ByteBuffer next() {
        while (true) {
            input.release(next);
            if (next >= input.end() && (next > input.end() || !input.fill())) {
                return null;
            }
            number++;
            long lineEnd = endOfLine();
            byte[] window = input.window();
            int from = input.index(next);
            int to = input.index(lineEnd);
            next = lineEnd + 1;
            if (to > from && window[to - 1] == '\r') {
                to--;
            }
            if (number == 1 && lineEnd == input.end()) {
                refuseBareReturns(window, from, to);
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
    private static void refuseBareReturns(byte[] bytes, int from, int to) {
        for (int at = from; at < to; at++) {
            if (bytes[at] == '\r') {
                throw new InvalidMessageException(null, "the lines seem to end in CR alone; save them with LF or CRLF");
            }
        }
    }

    private long endOfLine() {
        long searched = next;
        do {
            int from = input.index(searched);
            searched += findNewline(input.window(), from, input.index(input.end())) - from;
        } while (searched == input.end() && input.fill());
        return searched;
    }

    /** Looks at eight bytes a step: this loop sees every byte that arrives as lines. */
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
