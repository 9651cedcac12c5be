package dev.sluice.server.kafka.group;

import dev.sluice.message.internal.ByteReader;
import dev.sluice.message.internal.ByteWriter;
import dev.sluice.store.log.range.PositionRange;
import dev.sluice.subscription.Cursor;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One group's offsets in the partitions of one topic, as they are kept with its subscription's cursor.
 *
 * <p>An offset is a position in the topic's log, which all partitions share. The cursor's position is the first one
 * that any partition has yet to read. A quiet partition's offset may lie before it, and the log then has no record of
 * that partition between the two.
 */
final class CommittedOffsets {
    static final long NO_OFFSET = -1;

    /** Where an offset comes from. The ordinals are stored. */
    enum Origin {
        /** The group began to hold the partition there. */
        JOIN,
        COMMIT,
        /** The agent has moved a partition without a commit there. */
        MOVE
    }

    record Entry(long offset, String metadata, Origin origin) {
        Entry atLeast(long position) {
            return offset >= position ? this : movedTo(position);
        }

        /** Returns the entry for a partition that has the records of both. */
        Entry merge(Entry other) {
            return origin == Origin.JOIN && other.origin == Origin.JOIN && offset == other.offset
                    ? this
                    : movedTo(Math.min(offset, other.offset));
        }

        private Entry movedTo(long position) {
            return new Entry(position, metadata, origin == Origin.COMMIT ? origin : Origin.MOVE);
        }
    }

    private final Entry[] entries;
    private long position;

    private CommittedOffsets(int partitions, Entry each) {
        entries = new Entry[partitions];
        Arrays.fill(entries, each);
        position = each.offset;
    }

    /** For a topic that the group begins to hold at this position. */
    static CommittedOffsets uncommitted(int partitions, long position) {
        return new CommittedOffsets(partitions, new Entry(position, "", Origin.JOIN));
    }

    /** @param state what {@link #encode} has returned, or nothing if the cursor was declared or has been reset */
    static CommittedOffsets decode(int partitions, Cursor cursor, byte[] state, long logEnd) {
        CommittedOffsets offsets = new CommittedOffsets(partitions, new Entry(cursor.next(), "", Origin.COMMIT));
        if (state.length == 0) {
            return offsets;
        }
        ByteReader in = new ByteReader(state);
        // An ack over HTTP, or a loss of messages, moves the cursor without the offsets.
        boolean wasOvertaken = in.varint() < cursor.next();
        // A repair may have moved the log's end back.
        List<Entry> saved =
                in.list(() -> new Entry(Math.min(in.varint(), logEnd), in.text(), Origin.values()[(int) in.varint()]));
        for (int partition = 0; partition < saved.size(); partition++) {
            Entry entry = wasOvertaken ? saved.get(partition).atLeast(cursor.next()) : saved.get(partition);
            if (partition < partitions) {
                offsets.entries[partition] = entry;
            } else {
                // A removed partition's records are in partition 0, and all of them before the cursor have been read.
                offsets.entries[0] = offsets.entries[0].merge(entry).atLeast(cursor.next());
            }
        }
        return offsets;
    }

    byte[] encode() {
        ByteWriter out = new ByteWriter().varint(position);
        return out.list(
                        Arrays.asList(entries),
                        entry -> out.varint(entry.offset).text(entry.metadata).varint(entry.origin.ordinal()))
                .toArray();
    }

    int partitions() {
        return entries.length;
    }

    /** Returns the position for the subscription's cursor. */
    long position() {
        return position;
    }

    Entry entry(int partition) {
        return entries[partition];
    }

    long[] offsets() {
        return Arrays.stream(entries).mapToLong(Entry::offset).toArray();
    }

    /** Returns whether the range lies between a quiet partition's offset and the position. */
    boolean hasNoRecordIn(int partition, PositionRange range) {
        return partition < entries.length && entries[partition].offset <= range.from() && range.to() <= position;
    }

    boolean hasCommits() {
        return Arrays.stream(entries).anyMatch(entry -> entry.origin == Origin.COMMIT);
    }

    /**
     * Returns where a consumer of the partition resumes, or {@link #NO_OFFSET} if its {@code auto.offset.reset}
     * decides. That setting matters only while the log has messages from before the group began. Without those, the
     * consumer starts where the group began, so that even with {@code latest} it gets what has been held for it. A
     * declared subscription always does.
     */
    long resumeOffset(int partition, long logStart, boolean isDeclared) {
        Entry entry = entries[partition];
        return entry.origin != Origin.JOIN || isDeclared || entry.offset <= logStart
                ? Math.max(entry.offset, logStart)
                : NO_OFFSET;
    }

    void commit(int partition, long offset, String metadata) {
        set(partition, new Entry(offset, metadata, Origin.COMMIT));
    }

    int metadataChars() {
        return Arrays.stream(entries).mapToInt(entry -> entry.metadata.length()).sum();
    }

    /** Forgets the partition's commit, and holds it from the log's end on. */
    void delete(int partition, long logEnd) {
        set(partition, new Entry(logEnd, "", Origin.JOIN));
    }

    private void set(int partition, Entry entry) {
        if (entry.offset < entries[partition].offset) {
            position = Math.min(position, entry.offset);
        }
        entries[partition] = entry;
    }

    /** Moves the position up to the lowest offset. */
    void advance() {
        position = Math.max(
                position, Arrays.stream(entries).mapToLong(Entry::offset).min().orElseThrow());
    }

    /** Returns whether only a scan of the log can tell how far the position may advance. */
    boolean needsScan() {
        return Arrays.stream(entries).anyMatch(entry -> entry.offset > position);
    }

    /** Moves the position to what a scan with the earlier offsets has found, unless the group has gone back since. */
    void advanceTo(long firstUnread, CommittedOffsets scanned) {
        if (position >= scanned.position
                && entries.length == scanned.entries.length
                && IntStream.range(0, entries.length).allMatch(i -> entries[i].offset >= scanned.entries[i].offset)) {
            position = Math.max(position, firstUnread);
        }
    }
}
