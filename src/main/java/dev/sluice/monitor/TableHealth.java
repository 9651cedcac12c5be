package dev.sluice.monitor;

import dev.sluice.table.Freshness;
import dev.sluice.table.TableStatus;
import java.util.Locale;

/** The state that the status shows for a table: that of its {@link Freshness}, unless it is no longer in use. */
public enum TableHealth {
    LOADING,
    LIVE,
    OFFLINE,
    BEHIND,
    STALE,
    REMOVED;

    public static TableHealth of(TableStatus table) {
        if (table.details() == null) {
            return REMOVED;
        }
        return switch (table.details().freshness().state()) {
            case LOADING -> LOADING;
            case LIVE -> LIVE;
            case OFFLINE -> OFFLINE;
            case BEHIND -> BEHIND;
            case STALE -> STALE;
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
