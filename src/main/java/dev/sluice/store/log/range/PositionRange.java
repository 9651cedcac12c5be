package dev.sluice.store.log.range;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;

/** The positions from {@code from} (inclusive) to {@code to} (exclusive). It is empty unless {@code from < to}. */
public record PositionRange(long from, long to) {
    public boolean isEmpty() {
        return from >= to;
    }

    public long length() {
        return Math.max(0, to - from);
    }

    public boolean contains(long position) {
        return from <= position && position < to;
    }

    public PositionRange intersect(PositionRange other) {
        return new PositionRange(Math.max(from, other.from), Math.min(to, other.to));
    }

    /** Returns whether the ranges overlap, or one begins where the other ends. */
    public boolean touches(PositionRange other) {
        return from <= other.to && other.from <= to;
    }

    public PositionRange span(PositionRange other) {
        return new PositionRange(Math.min(from, other.from), Math.max(to, other.to));
    }

    public PositionRange shift(long distance) {
        return new PositionRange(from + distance, to + distance);
    }

    public void write(ByteWriter out) {
        out.varint(from).varint(to - from);
    }

    public static PositionRange read(ByteReader in) {
        long from = in.varint();
        return new PositionRange(from, from + in.varint());
    }
}
