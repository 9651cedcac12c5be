package dev.sluice.table;

import dev.sluice.store.Refusal;

/** What is asked for does not go with the tables that there are. */
public final class Conflict extends Refusal {
    private static final long serialVersionUID = 1;

    Conflict(String message) {
        super(message);
    }
}
