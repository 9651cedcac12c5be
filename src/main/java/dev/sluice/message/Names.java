package dev.sluice.message;

import java.util.regex.Pattern;

/** The one rule for naming topics, tables, clusters and producers. It is Kafka's rule for topics. */
public final class Names {
    private static final Pattern NAME = Pattern.compile("(?!\\.{1,2}$)[A-Za-z0-9._-]{1,249}");

    private Names() {}

    public static String check(String kind, String name) {
        if (!NAME.matcher(name).matches()) {
            throw new InvalidMessageException(
                    kind, Text.quote(name) + " is not a name: use 1 to 249 letters, digits, '.', '_' or '-'");
        }
        return name;
    }
}
