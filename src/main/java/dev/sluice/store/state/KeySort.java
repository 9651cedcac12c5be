package dev.sluice.store.state;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;

/**
 * Sorts by keys in unsigned byte order. Comparing the keys themselves misses the CPU's cache at each step. So this
 * sorts numbers that hold each key's first distinguishing bytes and its place in the list, and looks at the keys again
 * only where those tie.
 */
public final class KeySort {
    private static final int PLACE_BITS = 23;
    private static final int ABBREVIATED_BYTES = 5;
    private static final int MIN_ITEMS = 32;
    private static final int MAX_PASSES = 4;

    private KeySort() {}

    /** Sorts a list with random access. Items with equal keys keep their order. */
    public static <T> void sort(List<T> items, Function<T, byte[]> keyOf) {
        sort(items, keyOf, MAX_PASSES);
    }

    private static <T> void sort(List<T> items, Function<T, byte[]> keyOf, int passesLeft) {
        if (items.size() < MIN_ITEMS || items.size() > 1 << PLACE_BITS || passesLeft == 0) {
            items.sort(Comparator.comparing(keyOf, Arrays::compareUnsigned));
            return;
        }
        List<T> unsorted = new ArrayList<>(items);
        int offset = commonPrefixLength(unsorted, keyOf);
        long[] codes = new long[unsorted.size()];
        for (int place = 0; place < codes.length; place++) {
            codes[place] = (abbreviate(keyOf.apply(unsorted.get(place)), offset) << PLACE_BITS) | place;
        }
        Arrays.sort(codes);
        int tieStart = 0;
        for (int i = 0; i < codes.length; i++) {
            items.set(i, unsorted.get((int) (codes[i] & ((1 << PLACE_BITS) - 1))));
            if (i + 1 == codes.length || (codes[i + 1] >> PLACE_BITS) != (codes[i] >> PLACE_BITS)) {
                if (i > tieStart) {
                    sort(items.subList(tieStart, i + 1), keyOf, passesLeft - 1);
                }
                tieStart = i + 1;
            }
        }
    }

    private static <T> int commonPrefixLength(List<T> items, Function<T, byte[]> keyOf) {
        byte[] first = keyOf.apply(items.get(0));
        int length = first.length;
        for (int i = 1; i < items.size() && length > 0; i++) {
            byte[] key = keyOf.apply(items.get(i));
            int mismatch = Arrays.mismatch(first, 0, length, key, 0, Math.min(length, key.length));
            length = mismatch < 0 ? length : mismatch;
        }
        return length;
    }

    /** A key that ends early is padded with zeros, and so at worst ties with a longer one. */
    private static long abbreviate(byte[] key, int offset) {
        long code = 0;
        for (int at = offset; at < offset + ABBREVIATED_BYTES; at++) {
            code = (code << Byte.SIZE) | (at < key.length ? key[at] & 0xFF : 0);
        }
        return code;
    }
}
