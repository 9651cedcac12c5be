package dev.sluice.cli.csv;

import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import dev.sluice.config.Settings;
import dev.sluice.message.InvalidMessageException;
import java.util.Arrays;

/** The cells of the row that the parser has read last. They share one array, so that a cell costs no object. */
final class CsvRow extends AbstractBaseCsvCallbackHandler<CsvRow> {
    static final int MAX_CHARS = Settings.MESSAGE_BYTES_CEILING;

    /** As many as a sheet of Excel has. */
    private static final int MAX_CELLS = 16_384;

    private final boolean trim;
    private final int[] offsets = new int[MAX_CELLS + 1];
    private char[] chars = new char[4_096];
    private int size;

    CsvRow(boolean trim) {
        this.trim = trim;
    }

    long line() {
        return getStartingLineNumber();
    }

    int size() {
        return size;
    }

    char[] chars() {
        return chars;
    }

    int offset(int cell) {
        return offsets[cell];
    }

    int length(int cell) {
        return offsets[cell + 1] - offsets[cell];
    }

    String text(int cell) {
        return new String(chars, offset(cell), length(cell));
    }

    boolean hasText(int cell, char[] text) {
        return Arrays.equals(chars, offsets[cell], offsets[cell + 1], text, 0, text.length);
    }

    boolean startsWithSpace(int cell) {
        return length(cell) > 0 && chars[offset(cell)] == ' ';
    }

    boolean isBlank() {
        return isBlank(0, offsets[size]);
    }

    boolean isBlank(int cell) {
        return isBlank(offsets[cell], offsets[cell + 1]);
    }

    boolean contains(char wanted) {
        for (int at = 0, end = offsets[size]; at < end; at++) {
            if (chars[at] == wanted) {
                return true;
            }
        }
        return false;
    }

    private boolean isBlank(int from, int to) {
        int at = from;
        while (at < to && Character.isWhitespace(chars[at])) {
            at++;
        }
        return at == to;
    }

    @Override
    protected void handleBegin(long line) {
        size = 0;
    }

    @Override
    protected void handleField(int cell, char[] source, int offset, int length, boolean quoted) {
        int from = offset;
        int to = offset + length;
        while (trim && !quoted && from < to && Character.isWhitespace(source[from])) {
            from++;
        }
        while (trim && !quoted && from < to && Character.isWhitespace(source[to - 1])) {
            to--;
        }
        append(cell, source, from, to - from);
    }

    private void append(int cell, char[] source, int offset, int length) {
        int end = offsets[cell] + length;
        if (cell == MAX_CELLS || end > MAX_CHARS) {
            throw InvalidMessageException.overLimit(
                    null, "a row may have at most " + MAX_CELLS + " cells and " + MAX_CHARS + " characters");
        }
        if (end > chars.length) {
            chars = Arrays.copyOf(chars, Math.min(MAX_CHARS, 2 * end));
        }
        System.arraycopy(source, offset, chars, offsets[cell], length);
        size = cell + 1;
        offsets[size] = end;
    }

    @Override
    protected CsvRow buildRecord() {
        return this;
    }
}
