package dev.sluice.monitor.subscription;

import dev.sluice.store.LogHoles;
import dev.sluice.store.Store;
import dev.sluice.store.log.TopicState;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.subscription.Cursor;
import dev.sluice.subscription.Subscription;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** Counts the stored messages ahead of a cursor. It reads the log only where that may have holes. Thread-safe. */
final class BacklogCounter {
    private static final int MAX_CACHED_CURSORS = 64;
    private static final int MAX_CACHED_RANGES = 1_024;

    /** The holes ahead of a cursor change only if one of these numbers does. */
    private record Key(String subscription, String topic, long placedAt, long missed, long purged, long holesBefore) {}

    private record Holes(long from, PositionSet positions) {}

    private final Store store;

    private final Map<Key, Holes> cache = Collections.synchronizedMap(new LinkedHashMap<>() {
        @Override
        protected boolean removeEldestEntry(Map.Entry<Key, Holes> eldest) {
            return size() > MAX_CACHED_CURSORS;
        }
    });

    BacklogCounter(Store store) {
        this.store = store;
    }

    /** Counts from a position at or after the cursor's next one. */
    long countFrom(long position, Subscription subscription, TopicState topic, Cursor cursor) {
        PositionRange rest = new PositionRange(position, topic.end());
        if (position >= topic.holesBefore()) {
            return topic.countIn(rest, PositionSet.EMPTY);
        }
        Key key = new Key(
                subscription.name(),
                topic.name(),
                cursor.placedAt(),
                cursor.missed(),
                topic.purged(),
                topic.holesBefore());
        Holes holes = cache.get(key);
        if (holes == null || position < holes.from) {
            holes = new Holes(position, LogHoles.forReaders(store, topic, rest));
            if (holes.positions.ranges().size() <= MAX_CACHED_RANGES) {
                cache.put(key, holes);
            }
        }
        return topic.countIn(rest, holes.positions);
    }
}
