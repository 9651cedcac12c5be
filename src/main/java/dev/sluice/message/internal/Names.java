package dev.sluice.message.internal;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.message.internal.text.NameSyntax;

/** Validates the names of topics, tables, clusters and producers. */
public final class Names {
    private Names() {}

    /** Returns the name if {@link NameSyntax} allows it. {@code field} is the field that the error names. */
    public static String check(String field, String name) {
        if (!NameSyntax.isLegal(name)) {
            throw new InvalidMessageException(field, NameSyntax.explain(name));
        }
        return name;
    }
}
