package dev.sluice.store.disk;

/** The store or the topic has no room for the request now. Room returns as the backlog is delivered. */
public final class StoreFullException extends RefusedException {
    private static final long serialVersionUID = 1;

    private final boolean wholeStore;

    private StoreFullException(String reason, boolean wholeStore) {
        super(reason + "; nothing of this request was stored");
        this.wholeStore = wholeStore;
    }

    /** Returns whether the store's quota was reached, as opposed to the size limit of one topic. */
    public boolean isWholeStore() {
        return wholeStore;
    }

    static StoreFullException ofStore(String reason) {
        return new StoreFullException(reason, true);
    }

    /**
     * Refuses the agent's own work, which is tried again later. Nothing is dropped for it, and the agent stays ready.
     */
    public static StoreFullException ofOwnWork(String reason) {
        return new StoreFullException(reason, false);
    }

    public static StoreFullException ofTopic(String topic, long maxBytes) {
        return new StoreFullException(
                "topic " + topic + " is full (sluice.topic." + topic + ".max-size is " + maxBytes + " bytes)", false);
    }
}
