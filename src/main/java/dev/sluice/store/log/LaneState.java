package dev.sluice.store.log;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;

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
        return count(LaneCounter.QUEUED) - count(LaneCounter.SETTLED);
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

    /** Adds the messages and counters of another lane to this one. */
    void merge(LaneState other) {
        cursor = pending() == 0 ? other.cursor : Math.min(cursor, other.cursor);
        swept = Math.min(swept, cursor);
        for (int i = 0; i < counters.length; i++) {
            counters[i] += other.counters[i];
        }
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
        add(LaneCounter.SETTLED, pending());
        cursor = end;
    }

    LaneState copy() {
        LaneState copy = new LaneState(cursor);
        copy.swept = swept;
        copy.forgotten = forgotten;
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
