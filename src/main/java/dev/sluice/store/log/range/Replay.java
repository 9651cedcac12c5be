package dev.sluice.store.log.range;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;

/**
 * Stored messages that one lane sends again. They are not copied: the replay takes new positions at the end of the log,
 * and the lane reads the source's messages in their place. Brokers have not seen those positions, so neither a
 * transaction's record nor de-duplication takes the messages for resends.
 *
 * @param first the new position of the source's first message
 * @param includesUntagged whether untagged messages are sent even if they were not bound for the cluster
 * @param runId as in a batch that was appended when the replay began
 * @param appendedAt the store's elapsed time when the replay began
 */
public record Replay(
        String cluster, PositionRange source, long first, boolean includesUntagged, long runId, long appendedAt) {
    /** Returns the new positions. */
    public PositionRange positions() {
        return positionsOf(source);
    }

    /** Returns the new positions of the source's messages in this range. */
    public PositionRange positionsOf(PositionRange original) {
        return original.intersect(source).shift(distance());
    }

    /** Returns the part of the source that is still to be sent when the lane's cursor is at this position. */
    public PositionRange sourceFrom(long cursor) {
        return source.intersect(new PositionRange(cursor - distance(), source.to()));
    }

    public long distance() {
        return first - source.from();
    }

    public void write(ByteWriter out) {
        source.write(out.text(cluster));
        out.varint(first)
                .varint(includesUntagged ? 1 : 0)
                .fixed(runId, Long.BYTES)
                .varint(appendedAt);
    }

    public static Replay read(ByteReader in) {
        return new Replay(
                in.text(), PositionRange.read(in), in.varint(), in.varint() != 0, in.fixed(Long.BYTES), in.varint());
    }
}
