package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.range.DroppedRange;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.store.log.range.PositionSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The progress of one cluster in one topic. A commit changes only its own copy, so a published instance is immutable.
 */
public final class LaneState {
    /** Every message for this cluster before this position is settled. */
    long cursor;
    /** The trimmer has examined every batch before this position since the cursor passed it. */
    long swept;
    /** The user has forgotten the cluster, so delayed messages for it are dropped when they become due. */
    boolean forgotten;

    /** The ranges ahead of the cursor that the lane skips, in ascending order. A pending message precedes the first. */
    List<DroppedRange> dropped = List.of();

    private final long[] counters = new long[LaneCounter.values().length];

    LaneState(long position) {
        cursor = position;
        swept = position;
    }

    public long cursor() {
        return cursor;
    }

    public long swept() {
        return swept;
    }

    public boolean isForgotten() {
        return forgotten;
    }

    public long count(LaneCounter counter) {
        return counters[counter.ordinal()];
    }

    public long pending() {
        return pendingBefore(count(LaneCounter.QUEUED));
    }

    /** Returns how many of the lane's first {@code ordinal} messages are pending. */
    public long pendingBefore(long ordinal) {
        return ordinal - count(LaneCounter.SETTLED) - droppedBefore(ordinal);
    }

    /** Returns how many of the lane's first {@code ordinal} messages are in dropped ranges ahead of the cursor. */
    long droppedBefore(long ordinal) {
        return dropped.isEmpty()
                ? 0
                : dropped.stream()
                        .mapToLong(range -> range.countBefore(ordinal))
                        .sum();
    }

    /** Returns the first dropped range that ends after the position. */
    public @Nullable DroppedRange nextDropped(long position) {
        for (DroppedRange range : dropped) {
            if (range.positions().to() > position) {
                return range;
            }
        }
        return null;
    }

    public PositionSet droppedPositions() {
        return dropped.isEmpty()
                ? PositionSet.EMPTY
                : new PositionSet(dropped.stream().map(DroppedRange::positions).toList());
    }

    /** Returns whether the lane has yet to send its message at this position, if it has one there. */
    boolean isAhead(long position) {
        DroppedRange next = nextDropped(position);
        return position >= cursor && (next == null || !next.positions().contains(position));
    }

    /** Returns whether the lane has passed or will skip all of these positions. */
    public boolean isDoneWith(PositionRange range) {
        return cursor >= range.to()
                || droppedPositions().covers(new PositionRange(Math.max(cursor, range.from()), range.to()));
    }

    /**
     * Drops the messages in a range that are still pending, and returns their number.
     *
     * @param end the end of the log
     */
    long drop(DroppedRange range, long end) {
        if (range.positions().to() <= cursor || pending() == 0) {
            return 0;
        }
        long pendingBefore = pending();
        long settled = count(LaneCounter.SETTLED);
        PositionRange ahead = range.positions().intersect(new PositionRange(cursor, end));
        DroppedRange merged = dropped.stream()
                .filter(own -> own.positions().touches(ahead))
                .reduce(
                        new DroppedRange(
                                ahead, Math.max(settled, range.firstOrdinal()), Math.max(settled, range.endOrdinal())),
                        DroppedRange::span);
        dropped = Stream.concat(dropped.stream().filter(own -> !own.positions().touches(ahead)), Stream.of(merged))
                .sorted(Comparator.comparingLong(own -> own.positions().from()))
                .toList();
        add(LaneCounter.DROPPED, pendingBefore - pending());
        passDropped(end);
        return pendingBefore - pending();
    }

    /** Moves the cursor past the dropped ranges that no pending message precedes. */
    void passDropped(long end) {
        while (!dropped.isEmpty() && dropped.get(0).firstOrdinal() <= count(LaneCounter.SETTLED)) {
            DroppedRange passed = dropped.get(0);
            dropped = List.copyOf(dropped.subList(1, dropped.size()));
            add(LaneCounter.SETTLED, Math.max(0, passed.endOrdinal() - count(LaneCounter.SETTLED)));
            // The range may end inside a batch. With nothing to send, the lane would never move to that batch's end.
            cursor = pending() == 0 ? end : Math.max(cursor, passed.positions().to());
        }
    }

    void add(LaneCounter counter, long messages) {
        counters[counter.ordinal()] += messages;
    }

    void move(long messages, LaneCounter from, LaneCounter to) {
        add(from, -messages);
        add(to, messages);
    }

    /** Corrects a counter by the surplus that a repair found, and returns the number of messages that are lost. */
    long correct(LaneCounter counter, long surplus) {
        add(counter, surplus);
        add(surplus < 0 ? LaneCounter.LOST : LaneCounter.ACCEPTED, Math.abs(surplus));
        return Math.max(0, -surplus);
    }

    long correctTo(LaneCounter counter, LaneState found) {
        return correct(counter, found.count(counter) - count(counter));
    }

    /**
     * Adds the pending messages and the counters of another lane to this one. If either lane has dropped ranges, their
     * ordinals must then be corrected with {@link LaneLog#recount}.
     */
    void merge(LaneState other) {
        long queued = count(LaneCounter.QUEUED) + other.pending();
        long settled = count(LaneCounter.SETTLED);
        cursor = pending() == 0 ? other.cursor : Math.min(cursor, other.cursor);
        swept = Math.min(swept, cursor);
        for (int i = 0; i < counters.length; i++) {
            counters[i] += other.counters[i];
        }
        // This lane's messages keep their ordinals, because it may have sent some of them already.
        counters[LaneCounter.QUEUED.ordinal()] = queued;
        counters[LaneCounter.SETTLED.ordinal()] = settled;
        PositionSet positions = droppedPositions();
        for (DroppedRange range : other.dropped) {
            positions = positions.plus(range.positions());
        }
        dropped = positions.ranges().stream()
                .map(range -> new DroppedRange(range, 0, droppedIn(range)))
                .toList();
    }

    private long droppedIn(PositionRange range) {
        return dropped.stream()
                .filter(own -> own.positions().touches(range))
                .mapToLong(DroppedRange::count)
                .sum();
    }

    /** Counts messages that join the log at {@code first}, in a chunk that ends at {@code end}. */
    void enqueue(int messages, long first, long end) {
        if (pending() == 0) {
            cursor = first;
        }
        add(LaneCounter.QUEUED, messages);
        if (forgotten) {
            dropPending(end);
        }
    }

    void dropPending(long end) {
        add(LaneCounter.DROPPED, pending());
        counters[LaneCounter.SETTLED.ordinal()] = count(LaneCounter.QUEUED);
        dropped = List.of();
        cursor = end;
    }

    LaneState copy() {
        LaneState copy = new LaneState(cursor);
        copy.swept = swept;
        copy.forgotten = forgotten;
        copy.dropped = dropped;
        System.arraycopy(counters, 0, copy.counters, 0, counters.length);
        return copy;
    }

    void write(ByteWriter out) {
        out.varint(cursor).varint(swept).varint(forgotten ? 1 : 0).varint(counters.length);
        for (long counter : counters) {
            out.varint(counter);
        }
    }

    static LaneState read(ByteReader in) {
        LaneState lane = new LaneState(in.varint());
        lane.swept = in.varint();
        lane.forgotten = in.varint() != 0;
        for (int i = 0, stored = in.count(); i < stored; i++) {
            lane.counters[i] = in.varint();
        }
        return lane;
    }
}
