package dev.sluice.store.log.range;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;

/**
 * A range of positions that a lane skips, because its messages there have been dropped.
 *
 * <p>A message's <em>ordinal</em> is the number of the lane's messages before it. Dropped messages keep their ordinals,
 * because those decide the partitions of the keyless messages behind them, and a resend must repeat the partition. With
 * the ordinals at both ends, a lane can leave the range from any position in it without reading the log.
 *
 * @param firstOrdinal the number of the lane's messages before the range
 * @param endOrdinal the number of the lane's messages before the range's end
 */
public record DroppedRange(PositionRange positions, long firstOrdinal, long endOrdinal) {
    public long count() {
        return endOrdinal - firstOrdinal;
    }

    /** Returns how many of the dropped messages have a lower ordinal than this one. */
    public long countBefore(long ordinal) {
        return Math.max(0, Math.min(ordinal, endOrdinal) - firstOrdinal);
    }

    public DroppedRange span(DroppedRange other) {
        return new DroppedRange(
                positions.span(other.positions),
                Math.min(firstOrdinal, other.firstOrdinal),
                Math.max(endOrdinal, other.endOrdinal));
    }

    public void write(ByteWriter out) {
        positions.write(out);
        out.varint(firstOrdinal).varint(count());
    }

    public static DroppedRange read(ByteReader in) {
        PositionRange positions = PositionRange.read(in);
        long firstOrdinal = in.varint();
        return new DroppedRange(positions, firstOrdinal, firstOrdinal + in.varint());
    }
}
