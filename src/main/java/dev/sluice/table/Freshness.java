package dev.sluice.table;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Whether a table's rows are up to date.
 *
 * @param since for a mirror that is offline, when it was last live, in epoch milliseconds
 * @param activity what a table that is not up to date is doing about it
 * @param error why the table is not up to date, if the cause is known
 */
public record Freshness(
        State state,
        long since,
        @Nullable Activity activity,
        @Nullable String error) {
    static final Freshness LOADING = new Freshness(State.LOADING, 0, null, null);
    static final Freshness LIVE = new Freshness(State.LIVE, 0, null, null);

    /** Returns whether the table applies its topic's messages as they arrive. */
    boolean isFollowing() {
        return state == State.LIVE || state == State.STALE;
    }

    public enum State {
        /** The table has not yet read all of its topic, so a key that it lacks may still exist. */
        LOADING,
        LIVE,
        /** A mirror has no working connection, or has not yet caught up again. */
        OFFLINE,
        /** A local table has not yet applied some acknowledged messages, which wait in the store. */
        BEHIND,
        /** The table follows its topic, but has missed changes for good, so its older rows may be wrong. */
        STALE;

        private final String word = name().toLowerCase(Locale.ROOT);

        @Override
        public String toString() {
            return word;
        }
    }

    public enum Activity {
        CATCHING_UP,
        REBUILDING
    }
}
