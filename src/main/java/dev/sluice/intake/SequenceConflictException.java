package dev.sluice.intake;

import dev.sluice.store.disk.RefusedException;

/** A request's sequence ids do not follow its producer's last one, and the request is not a retry of a recent one. */
public final class SequenceConflictException extends RefusedException {
    private static final long serialVersionUID = 1;

    private final long lastSequenceId;

    SequenceConflictException(String message, long lastSequenceId) {
        super(message);
        this.lastSequenceId = lastSequenceId;
    }

    /** Returns the producer's highest stored id, or -1 if there is none. */
    public long lastSequenceId() {
        return lastSequenceId;
    }
}
