package dev.sluice.store;

import java.util.Locale;

/** The column families. Their names, in lower case, are part of the format. */
enum Family {
    /** Small records about everything else; see {@link Keys}. */
    DEFAULT,
    LOG,
    SCHEDULE,
    ROWS,
    DEAD_LETTERS;

    String storedName() {
        return name().toLowerCase(Locale.ROOT);
    }
}
