package dev.sluice.store;

/** A change declines to happen. It is thrown before the change has touched its commit, so the others go ahead. */
public class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Refusal(String message) {
        super(message, null, false, false);
    }
}
