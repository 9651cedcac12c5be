package dev.sluice.upstream;

/** Continuing from a mirror's checkpoint might miss a delete, so the table must be rebuilt. */
public final class CheckpointOutdatedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private byte[] checkpoint = {};

    /** Returns the reader's checkpoint at the failure, which may record what the reader has found missing. */
    public byte[] checkpoint() {
        return checkpoint;
    }

    CheckpointOutdatedException at(byte[] readersCheckpoint) {
        checkpoint = readersCheckpoint;
        return this;
    }

    public CheckpointOutdatedException(String reason) {
        super(reason, null, false, false);
    }
}
