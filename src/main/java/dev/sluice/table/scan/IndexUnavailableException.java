package dev.sluice.table.scan;

import dev.sluice.message.internal.text.Text;
import dev.sluice.table.query.FieldPath;

/** A query needs an index that is still being built. The same query will succeed later. */
public final class IndexUnavailableException extends RuntimeException {
    private static final long serialVersionUID = 1;

    IndexUnavailableException(FieldPath field) {
        super("the index on " + Text.printable(field.toString()) + " is still being built");
    }
}
