package dev.sluice.intake;

import dev.sluice.store.Refusal;

/** A request's sequence ids do not follow its producer's mark, and it is no retry of a recent one. */
public final class SequenceConflict extends Refusal {
    private static final long serialVersionUID = 1;

    private final long mark;

    SequenceConflict(String message, long mark) {
        super(message);
        this.mark = mark;
    }

    /** The highest id stored, or -1 if there is none. */
    public long mark() {
        return mark;
    }
}
