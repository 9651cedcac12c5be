package dev.sluice.store;

/** There is no room for the request now. There will be once some of the backlog is delivered. */
public final class StoreFullException extends Refusal {
    private static final long serialVersionUID = 1;

    StoreFullException(long maxBytes) {
        super("the store is full (sluice.store.max-size is " + maxBytes
                + " bytes); nothing of this request was stored");
    }
}
