package dev.sluice.store.disk;

/** A change declines to happen. It is thrown before the change has touched its commit, so the others go ahead. */
public class RefusedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public RefusedException(String message) {
        super(message, null, false, false);
    }
}
