package dev.sluice.forward.latest;

import dev.sluice.store.log.LaneState;
import dev.sluice.store.log.range.PositionSet;
import java.util.BitSet;

/** The result of a scan: which of a lane's messages between two positions are superseded. */
public final class Segment {
    final long from;
    final BitSet superseded = new BitSet();
    /** What had been purged from the lane, and so has superseded nothing. */
    final PositionSet dropped;

    long to;

    /** The messages before this position were taken into account. */
    long horizon;

    long scanMillis;
    long scannedAt;

    Segment(long from, long to, long horizon, PositionSet dropped) {
        this.dropped = dropped;
        this.from = from;
        this.to = to;
        this.horizon = horizon;
    }

    boolean appliesTo(long position, LaneState lane) {
        return from <= position && position < to && dropped.equals(lane.droppedPositions());
    }

    /** Returns the position after the segment. */
    public long end() {
        return to;
    }

    /** Clears the superseded messages in a set of indexes into the batch that begins at {@code first}. */
    public void clearSuperseded(BitSet indexes, long first) {
        for (int index = indexes.nextSetBit(0); index >= 0; index = indexes.nextSetBit(index + 1)) {
            if (superseded.get((int) (first + index - from))) {
                indexes.clear(index);
            }
        }
    }

    long bytes() {
        return superseded.size() / Byte.SIZE;
    }
}
