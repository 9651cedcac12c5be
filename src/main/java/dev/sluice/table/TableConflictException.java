package dev.sluice.table;

import dev.sluice.store.disk.RefusedException;

/** What is asked for does not go with the tables that there are. */
public final class TableConflictException extends RefusedException {
    private static final long serialVersionUID = 1;

    TableConflictException(String message) {
        super(message);
    }
}
