package dev.sluice.table.query;

import java.util.Arrays;

/**
 * Encodes a JSON value as bytes whose unsigned order is the order of the values. No encoding is a prefix of another, so
 * an index can append a row's key to it. The encoding is part of the store's format.
 *
 * <p>The first byte is the type. A number continues with its decimal exponent (4 bytes), its digits without trailing
 * zeros, and a zero byte, all inverted if it is negative. So numbers of any size compare exactly. Text continues with
 * its UTF-8, in which the bytes 0 and 1 become 1 1 and 1 2, and a zero byte.
 */
public final class ValueEncoding {
    /** An index keeps at most this much of a value: the type, and 256 bytes of text. */
    public static final int MAX_INDEXED_BYTES = 257;

    /** In an index, stands for a row that has no value for the field. */
    public static final byte MISSING = 1;

    static final byte NULL = 2;
    static final byte FALSE = 3;
    static final byte TRUE = 4;
    static final byte NEGATIVE = 5;
    static final byte ZERO = 6;
    static final byte POSITIVE = 7;
    static final byte TEXT = 8;

    /** Any object, or any array within an array. */
    static final byte STRUCTURE = 9;

    /** In an index, stands for the elements of an array that is too long to have an entry for each. */
    public static final byte UNLISTED = 10;

    private static final long MAX_EXPONENT = 1_000_000_000;
    private static final int DIGITS_AT = 1 + Integer.BYTES;

    private byte[] bytes = new byte[32];
    private int length;

    /** Returns whether the bytes begin with a value that is longer than {@code maxBytes}, or with the start of one. */
    public static boolean exceeds(byte[] entry, int maxBytes) {
        return entry.length >= maxBytes
                && lengthIn(entry, maxBytes) == maxBytes
                && entry[maxBytes - 1] != terminatorOf(entry[0]);
    }

    private static byte terminatorOf(int type) {
        return (byte) (type == NEGATIVE ? -1 : 0);
    }

    /** Returns the length, up to a maximum, of the value with which the bytes begin, or -1 if they begin with none. */
    static int lengthIn(byte[] entry, int maxBytes) {
        int type = entry.length == 0 ? 0 : entry[0];
        if (type != TEXT && type != POSITIVE && type != NEGATIVE) {
            return type >= MISSING && type <= UNLISTED ? 1 : -1;
        }
        byte terminator = terminatorOf(type);
        for (int at = type == TEXT ? 1 : DIGITS_AT; at < entry.length; at++) {
            if (entry[at] == terminator || at == maxBytes - 1) {
                return at + 1;
            }
        }
        return -1;
    }

    /** Encodes the well-formed value between the offsets, and keeps at most {@code maxBytes} of the result. */
    void encode(byte[] json, int start, int end, int maxBytes) {
        length = 0;
        switch (json[start]) {
            case '"' -> encodeString(json, start, end, maxBytes);
            case '{', '[' -> add(STRUCTURE);
            case 't' -> add(TRUE);
            case 'f' -> add(FALSE);
            case 'n' -> add(NULL);
            default -> encodeNumber(json, start, end, maxBytes);
        }
        length = Math.min(length, maxBytes);
    }

    /** Returns the whole encoding of a well-formed JSON value. */
    static byte[] ofJson(byte[] json) {
        ValueEncoding encoding = new ValueEncoding();
        encoding.encode(json, 0, json.length, Integer.MAX_VALUE);
        return encoding.toArray();
    }

    static byte[] ofText(byte[] text) {
        ValueEncoding encoding = new ValueEncoding();
        encoding.encodeText(text, 0, text.length);
        return encoding.toArray();
    }

    private void encodeString(byte[] json, int start, int end, int maxBytes) {
        int contentEnd = start + 1 + Math.min(end - start - 2, maxBytes);
        for (int at = start + 1; at < contentEnd; at++) {
            if (json[at] == '\\') {
                byte[] text = JsonStrings.decode(json, start, end, maxBytes);
                encodeText(text, 0, text.length);
                return;
            }
        }
        encodeText(json, start + 1, contentEnd);
    }

    private void encodeText(byte[] text, int start, int end) {
        add(TEXT);
        for (int at = start; at < end; at++) {
            if (text[at] == 0 || text[at] == 1) {
                add(1);
                add(text[at] + 1);
            } else {
                add(text[at]);
            }
        }
        add(0);
    }

    /** The exponent is that of the form 0.DIGITS, whose first digit is not zero. */
    private void encodeNumber(byte[] json, int start, int end, int maxBytes) {
        int inversion = json[start] == '-' ? -1 : 0;
        long exponent = 0;
        boolean afterPoint = false;
        int significantLength = DIGITS_AT;
        int at = start - inversion;
        for (length = DIGITS_AT; at < end && json[at] != 'e' && json[at] != 'E'; at++) {
            if (json[at] == '.') {
                afterPoint = true;
            } else if (json[at] == '0' && length == DIGITS_AT) {
                exponent -= afterPoint ? 1 : 0;
            } else {
                exponent += afterPoint ? 0 : 1;
                if (length <= maxBytes) {
                    add(json[at] ^ inversion);
                }
                significantLength = json[at] == '0' ? significantLength : length;
            }
        }
        if (significantLength == DIGITS_AT) {
            length = 0;
            add(ZERO);
            return;
        }
        length = significantLength;
        add(inversion);
        bytes[0] = inversion == 0 ? POSITIVE : NEGATIVE;
        int biased = (int) (exponent + writtenExponent(json, at + 1, end)) ^ Integer.MIN_VALUE ^ inversion;
        for (int i = 1; i < DIGITS_AT; i++) {
            bytes[i] = (byte) (biased >>> (Byte.SIZE * (Integer.BYTES - i)));
        }
    }

    private static long writtenExponent(byte[] json, int start, int end) {
        long magnitude = 0;
        for (int at = start; at < end; at++) {
            if (json[at] >= '0') {
                magnitude = Math.min(MAX_EXPONENT, magnitude * 10 + json[at] - '0');
            }
        }
        return start < end && json[start] == '-' ? -magnitude : magnitude;
    }

    private void add(int next) {
        if (length == bytes.length) {
            bytes = Arrays.copyOf(bytes, 2 * length);
        }
        bytes[length++] = (byte) next;
    }

    int compareTo(byte[] other) {
        // Values are short and tend to differ early, so a plain loop is faster than the library's.
        int common = Math.min(length, other.length);
        for (int i = 0; i < common; i++) {
            if (bytes[i] != other[i]) {
                return Byte.toUnsignedInt(bytes[i]) - Byte.toUnsignedInt(other[i]);
            }
        }
        return length - other.length;
    }

    byte[] toArray() {
        return Arrays.copyOf(bytes, length);
    }
}
