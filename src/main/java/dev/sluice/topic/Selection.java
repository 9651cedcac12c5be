package dev.sluice.topic;

import dev.sluice.message.InvalidMessageException;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import org.jspecify.annotations.Nullable;

/**
 * The part of a topic that a user has chosen. An absent bound leaves that side open.
 *
 * @param from the first position
 * @param to the last position, which is included
 * @param until the time of the first message that is left out
 */
public record Selection(
        @Nullable Long from,
        @Nullable Long to,
        @Nullable Moment since,
        @Nullable Moment until) {
    public static final Selection ALL = new Selection(null, null, null, null);

    public Selection {
        if (from != null && since != null) {
            throw new InvalidMessageException("since", "give either from or since");
        }
        if (to != null && until != null) {
            throw new InvalidMessageException("until", "give either to or until");
        }
        if (from != null && to != null && to < from) {
            throw new InvalidMessageException("to", to + " is before the first position, " + from);
        }
    }

    boolean hasEnd() {
        return to != null || until != null;
    }

    /** Returns the positions that are chosen now. It reads the log to find a time. */
    PositionRange resolve(Store store, TopicState topic) {
        long now = store.clock().now().wall();
        if (since != null && until != null && until.epochMillis(now) < since.epochMillis(now)) {
            throw new InvalidMessageException("until", "is earlier than since");
        }
        long first = since != null ? TimeSearch.positionAt(store, topic, since) : from != null ? from : 0;
        long end = until != null
                ? TimeSearch.positionAt(store, topic, until)
                : to != null && to < topic.end() ? to + 1 : topic.end();
        return new PositionRange(Math.min(first, end), end);
    }
}
