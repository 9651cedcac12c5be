package dev.sluice.config.advice;

import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the key that a user probably meant. */
public final class Spelling {
    public static final String NO_SUGGESTION = "unknown key; docs/configuration.md lists the keys";

    private Spelling() {}

    public static String suggest(String key) {
        return "unknown key; the nearest is " + key;
    }

    /** Returns the candidate that is most like the key, unless none is like it: a far-fetched one would mislead. */
    public static Optional<String> nearest(String key, Stream<String> candidates) {
        return candidates
                .filter(candidate -> isSimilar(key.toLowerCase(Locale.ROOT), candidate.toLowerCase(Locale.ROOT)))
                .min(Comparator.comparingInt(candidate -> distance(key, candidate)));
    }

    /** Allows for typos, and for a word too few or too many, as in {@code ca-file} for {@code tls-ca-file}. */
    private static boolean isSimilar(String key, String candidate) {
        int start = key.lastIndexOf('.') + 1;
        String setting = key.substring(start);
        if (distance(key, candidate) <= Math.min(4, 1 + setting.length() / 4)) {
            return true;
        }
        return candidate.regionMatches(0, key, 0, start)
                && (candidate.endsWith("-" + setting) || key.endsWith("-" + candidate.substring(start)));
    }

    /** Returns how many characters must be added, removed, replaced, or swapped with a neighbour to make b of a. */
    public static int distance(String a, String b) {
        int[] beforePrevious = new int[0];
        int[] previous = IntStream.rangeClosed(0, b.length()).toArray();
        for (int i = 1; i <= a.length(); i++) {
            int[] row = new int[b.length() + 1];
            row[0] = i;
            for (int j = 1; j <= b.length(); j++) {
                int replace = previous[j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                row[j] = Math.min(replace, Math.min(previous[j], row[j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    row[j] = Math.min(row[j], beforePrevious[j - 2] + 1);
                }
            }
            beforePrevious = previous;
            previous = row;
        }
        return previous[b.length()];
    }
}
