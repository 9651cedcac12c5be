package dev.sluice.subscription;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.Commit;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import dev.sluice.store.state.SubscriptionStore;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The positions ahead of a topic's cursors whose messages are gone, and have been counted as missed or were gone
 * before a cursor was moved back. A repair finds them as holes in the log, and must not count them.
 */
final class CountedHoles {
    /** No subscription has this name. */
    private static final String OWNER = "";

    /** The record is rewritten with each removal. */
    private static final int MAX_RANGES = 4_096;

    private CountedHoles() {}

    static PositionSet read(SubscriptionStore records, String topic) {
        byte[] value = records.get(SubscriptionStore.Kind.CONSUMER_STATE, OWNER, topic);
        if (value == null) {
            return PositionSet.EMPTY;
        }
        ByteReader in = new ByteReader(value);
        return new PositionSet(in.list(() -> PositionRange.read(in)));
    }

    /** Adds removed positions. Those that no cursor has yet to pass are left out. */
    static void add(Commit commit, TopicHolds holds, PositionSet removed) {
        PositionSet known = read(SubscriptionStore.of(commit), holds.topic);
        List<PositionRange> ranges = Stream.concat(known.ranges().stream(), removed.ranges().stream())
                .filter(range -> range.to() > holds.lowest())
                .sorted(Comparator.comparingLong(PositionRange::from))
                .toList();
        write(commit, holds.topic, PositionSet.ofAscending(ranges));
    }

    static void write(Commit commit, String topic, PositionSet holes) {
        ByteWriter out = new ByteWriter();
        out.list(holes.ranges().stream().limit(MAX_RANGES).toList(), range -> range.write(out));
        SubscriptionStore.put(
                commit, SubscriptionStore.Kind.CONSUMER_STATE, OWNER, topic, holes.isEmpty() ? null : out.toArray());
    }
}
