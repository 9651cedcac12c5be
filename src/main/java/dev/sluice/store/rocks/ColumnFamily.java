package dev.sluice.store.rocks;

import java.util.Locale;

/**
 * The column families. Their names, in lower case, and their order are part of the format, because the write-ahead log
 * refers to a family by its number. Add a new one at the end, with a name that does not start with another one's name.
 * An older store gets it when it is opened for writing. Until then, the family reads as empty.
 */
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
