package dev.sluice.store.rocks;

import java.util.Locale;

/** The column families. Their names, in lower case, are part of the format. */
public enum ColumnFamily {
    /** All small records. {@link Keys} has their prefixes. */
    DEFAULT,
    LOG,
    SCHEDULE,
    ROWS,
    DEAD_LETTERS;

    public String storedName() {
        return name().toLowerCase(Locale.ROOT);
    }
}
