package dev.sluice.message.internal;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.Text;

/** The one rule for naming topics, tables, clusters and producers. It is Kafka's rule for topics. */
public final class Names {
    private static final int MAX_LENGTH = 249;

    private Names() {}

    public static String check(String kind, String name) {
        boolean legal = !name.isEmpty() && name.length() <= MAX_LENGTH && !name.equals(".") && !name.equals("..");
        for (int i = 0; legal && i < name.length(); i++) {
            char c = name.charAt(i);
            legal = (c < 0x80 && Character.isLetterOrDigit(c)) || c == '.' || c == '_' || c == '-';
        }
        if (!legal) {
            throw new InvalidMessageException(
                    kind, Text.quote(name) + " is not a name: use 1 to 249 letters, digits, '.', '_' or '-'");
        }
        return name;
    }
}
