package dev.sluice.forward;

import java.util.Locale;

/** The state of a cluster. {@link #toString} returns the word that the status and the log use. */
public enum ClusterState {
    /** No connection is open, because none is needed. */
    IDLE,
    CONNECTING,
    CONNECTED,

    /** The cluster is unreachable. */
    OFFLINE,
    /** The cluster is reachable, but refuses this agent or one of its topics. */
    BLOCKED,
    PAUSED,
    /** The monthly budget is spent, so only topics with a priority above 0 are sent. */
    OVER_BUDGET,
    /** The cluster still has messages in the store, but is no longer configured. */
    REMOVED;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
