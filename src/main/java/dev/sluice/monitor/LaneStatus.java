package dev.sluice.monitor;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The status of one topic on its way to one cluster.
 *
 * @param error why this topic is blocked, as opposed to the whole cluster
 */
public record LaneStatus(State state, @Nullable String error, Backlog backlog) {
    public enum State {
        DRAINED,
        PENDING,
        BLOCKED;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
