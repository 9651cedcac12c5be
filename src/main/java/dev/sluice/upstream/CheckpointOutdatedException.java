package dev.sluice.upstream;

/** Continuing from a mirror's checkpoint might miss a delete, so the table must be rebuilt. */
public final class CheckpointOutdatedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public CheckpointOutdatedException(String reason) {
        super(reason, null, false, false);
    }
}
