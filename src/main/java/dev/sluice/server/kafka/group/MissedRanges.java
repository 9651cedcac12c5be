package dev.sluice.server.kafka.group;

import dev.sluice.store.log.range.PositionRange;
import dev.sluice.subscription.Cursor;
import dev.sluice.subscription.Subscription;
import java.util.HashMap;
import java.util.Map;

/**
 * The last range of each topic that a group has missed. Expired messages may still be stored, and its
 * consumers must not get them. A range is remembered after one partition's commit has closed the cursor's gap, because the
 * consumers of the others may still be in it. Confined to the listener's event loop.
 */
final class MissedRanges {
    final Subscription subscription;
    private final Map<String, PositionRange> byTopic = new HashMap<>();

    MissedRanges(Subscription subscription) {
        this.subscription = subscription;
    }

    /** Returns the end of the missed range that contains the offset, or else the offset. It records the cursor's gap. */
    long skip(String topic, long offset) {
        Cursor cursor = subscription.cursor(topic);
        if (cursor == null) {
            return offset;
        }
        if (cursor.hasGap()) {
            byTopic.merge(
                    topic,
                    new PositionRange(cursor.position(), cursor.next()),
                    (old, gap) -> old.touches(gap) ? old.span(gap) : gap);
        }
        PositionRange missed = byTopic.get(topic);
        if (missed != null && missed.to() > cursor.next()) {
            // The group has gone back, and the ttl counts from then.
            byTopic.remove(topic);
            return offset;
        }
        return missed != null && missed.contains(offset) ? missed.to() : offset;
    }

    /** Returns the offset to commit. A consumer that is still in a missed range must not move the group back into it. */
    long adjustCommit(String topic, long offset) {
        long skipped = skip(topic, offset);
        Cursor cursor = subscription.cursor(topic);
        return cursor != null && offset < cursor.position() ? skipped : offset;
    }

    /** Returns whether the group has yet to read the offset. */
    boolean isUnread(String topic, long offset) {
        Cursor cursor = subscription.cursor(topic);
        return cursor != null && offset >= cursor.next();
    }
}
