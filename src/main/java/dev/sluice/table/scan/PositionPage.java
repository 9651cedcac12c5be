package dev.sluice.table.scan;

import java.util.Comparator;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Keeps the first of the positions that it is given, in a query's order, up to a number and a size. */
final class PositionPage {
    private static final long MAX_BYTES = 1 << 20;

    /** The memory of an array in a list, besides its content. */
    private static final int OVERHEAD_BYTES = 24;

    private final Comparator<byte[]> order;
    private final NavigableSet<byte[]> positions;
    private final int maxPositions;
    private long bytes;

    /** The first position that was left out, or null. */
    private byte @Nullable [] cut;

    PositionPage(Comparator<byte[]> order, int maxPositions) {
        this.order = order;
        this.positions = new TreeSet<>(order);
        this.maxPositions = maxPositions;
    }

    /** Returns false if the page has no room for the position, and so has none for any later one. */
    boolean add(byte[] position) {
        if (isBeforeCut(position) && positions.add(position)) {
            bytes += position.length + OVERHEAD_BYTES;
            trimTo(MAX_BYTES);
        }
        return isBeforeCut(position);
    }

    /** Leaves out the last positions, but never the first one. */
    void trimTo(long maxBytes) {
        while (positions.size() > maxPositions || (bytes > maxBytes && positions.size() > 1)) {
            byte[] last = Objects.requireNonNull(positions.pollLast());
            bytes -= last.length + OVERHEAD_BYTES;
            cut = last;
        }
    }

    byte[] removeFirst() {
        byte[] first = Objects.requireNonNull(positions.pollFirst());
        bytes -= first.length + OVERHEAD_BYTES;
        return first;
    }

    private boolean isBeforeCut(byte[] position) {
        return cut == null || order.compare(position, cut) < 0;
    }

    boolean isComplete() {
        return cut == null;
    }

    NavigableSet<byte[]> positions() {
        return positions;
    }

    long bytes() {
        return bytes + (cut == null ? 0 : cut.length);
    }
}
