package dev.sluice.table.rows;

import dev.sluice.message.internal.text.Text;
import dev.sluice.table.query.FieldPath;

/** A query cannot be answered now, and may succeed if it is repeated. */
public final class QueryUnavailableException extends RuntimeException {
    private static final long serialVersionUID = 1;

    QueryUnavailableException(String message) {
        super(message);
    }

    public static QueryUnavailableException noMemory() {
        return new QueryUnavailableException("other queries have taken the memory for sorting values of this length");
    }

    public static QueryUnavailableException building(FieldPath index) {
        return new QueryUnavailableException(
                "the index on " + Text.printable(index.toString()) + " is still being built");
    }
}
