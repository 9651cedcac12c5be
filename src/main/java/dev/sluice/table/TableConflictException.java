package dev.sluice.table;

import dev.sluice.store.disk.RefusedException;

/** A request conflicts with the existing tables, or with the state of one of them. */
public final class TableConflictException extends RefusedException {
    private static final long serialVersionUID = 1;

    TableConflictException(String message) {
        super(message);
    }

    static TableConflictException closed() {
        return new TableConflictException("the table is closed");
    }
}
