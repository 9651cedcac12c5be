package dev.sluice.store.disk;

/**
 * A job declines a request, for a reason that the caller can act on. This is not a failure: whatever the job has
 * written stays in the commit, so a job must refuse before it stores any part of the request.
 */
public class RefusedException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public RefusedException(String message) {
        super(message, null, false, false);
    }
}
