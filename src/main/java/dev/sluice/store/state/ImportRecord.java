package dev.sluice.store.state;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.DelayId;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.rocks.Keys;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive messages of one series that an import has stored, and where it has put them.
 *
 * @param first the position of the first one in the exported store
 * @param place the position of the first one in this store's log, or its number in the schedule
 * @param due the time at which they are due while they are in the schedule, or {@link #REMOVED}
 * @param clusters their destinations. In a record of lost messages, the clusters that already had them.
 */
public record ImportRecord(
        long first, long end, long place, @Nullable DelayId due, List<String> clusters) {

    /** Marks delayed messages that were cancelled or purged, and so cannot be lost. */
    static final DelayId REMOVED = new DelayId(false, 0, -1);

    /** Returns the messages that are at these places. */
    ImportRecord slice(PositionRange places, List<String> newClusters) {
        PositionRange range = places.shift(first - place);
        return new ImportRecord(range.from(), range.to(), places.from(), due, newClusters);
    }

    PositionRange places() {
        return new PositionRange(place, place + end - first);
    }

    /** Returns where the message with this position in the exported store was put. */
    public long placeOf(long position) {
        return place + position - first;
    }

    boolean isContinuedBy(ImportRecord next) {
        return end == next.first
                && placeOf(end) == next.place
                && due == null
                && next.due == null
                && clusters.equals(next.clusters);
    }

    byte[] encode() {
        ByteWriter out = new ByteWriter().varint(first).varint(place);
        out.list(clusters, out::text);
        if (due != null) {
            due.write(out);
        }
        return out.toArray();
    }

    static ImportRecord decode(byte[] key, byte[] value) {
        ByteReader in = new ByteReader(value);
        long first = in.varint();
        long place = in.varint();
        List<String> clusters = in.list(in::text);
        return new ImportRecord(first, Keys.lastNumber(key), place, in.hasMore() ? DelayId.read(in) : null, clusters);
    }
}
