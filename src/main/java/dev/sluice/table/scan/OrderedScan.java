package dev.sluice.table.scan;

import com.google.common.primitives.Ints;
import dev.sluice.runtime.MemoryPool;
import dev.sluice.store.state.KeyRange;
import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.query.Cursors;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Query;
import dev.sluice.table.query.ValueEncoding;
import dev.sluice.table.rows.QueryUnavailableException;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Sorts rows by their whole values, of which an index has only the start. The rows whose values are truncated to the
 * same bytes are a <i>group</i>. Each pass over a group selects its next page of sort keys, and then returns those rows.
 */
final class OrderedScan implements QueryScan {
    /** What a query may keep between its steps although the pool is exhausted. */
    private static final long MIN_BYTES = 64 << 10;

    private static final class Pass {
        final byte[] group;
        final PositionPage sortKeys;
        byte[] lastPosition;
        boolean hasReadGroup;

        Pass(byte[] position, PositionPage sortKeys) {
            this.group = groupOf(position);
            this.sortKeys = sortKeys;
            this.lastPosition = position;
        }
    }

    private final CandidateScan byPosition;
    private final Query query;
    private final MemoryPool pool;
    private final int maxRowsOfPass;
    private @Nullable Pass pass;
    private byte @Nullable [] finishedGroup;
    private long stepBytes;

    /** The last sort key that has been returned from an unfinished group, or null. */
    private byte @Nullable [] after;

    /** The query's cursor if it is abbreviated and its row has changed, so that its sort key is unknown. */
    private byte @Nullable [] outdatedCursor;

    // Guarded by this.
    private MemoryPool.@Nullable Reservation memory;
    private boolean closed;

    OrderedScan(CandidateScan byPosition, MemoryPool pool, long limit) {
        this.byPosition = byPosition;
        this.query = byPosition.query;
        this.pool = pool;
        this.maxRowsOfPass = Ints.saturatedCast(Math.max(1, limit));
        byte[] cursor = query.after();
        if (cursor != null && isTruncated(cursor)) {
            byPosition.after = positionBefore(groupOf(cursor));
            after = Cursors.isAbbreviated(cursor) ? sortKeyOfAbbreviated(cursor) : cursor;
            outdatedCursor = after == null ? cursor : null;
        }
    }

    private byte @Nullable [] sortKeyOfAbbreviated(byte[] cursor) {
        Row row = byPosition.rows.get(new RowKey(Cursors.keyOfAbbreviated(cursor)));
        byte[] sortKey = row == null ? null : query.sortKeyOf(row);
        return sortKey != null && Arrays.equals(Cursors.of(sortKey), cursor) ? sortKey : null;
    }

    @Override
    public FieldPath index() {
        return byPosition.index();
    }

    @Override
    public boolean step(Visitor visitor) {
        stepBytes = 0;
        boolean hasMore = (pass != null && pass.hasReadGroup && !endPass(visitor))
                || byPosition.step((row, position) -> accept(row, position, visitor))
                || !endPass(visitor);
        byPosition.rows.checkNotDeleted();
        reserveMemory();
        return hasMore;
    }

    private boolean accept(Row row, byte[] position, Visitor visitor) {
        if (pass != null && !isIn(pass.group, position) && !endPass(visitor)) {
            return false;
        }
        if (!isTruncated(position)) {
            return !isUnread(row, position) || visitor.visit(row, position);
        }
        byte[] sortKey = query.sortKeyOf(row);
        if (isUnread(row, sortKey)) {
            if (pass == null) {
                pass = new Pass(position, new PositionPage(query.positionOrder(), maxRowsOfPass));
            }
            pass.sortKeys.add(sortKey);
            pass.lastPosition = position;
        }
        return true;
    }

    private boolean isUnread(Row row, byte[] sortKey) {
        if (finishedGroup != null && isIn(finishedGroup, sortKey)) {
            return false;
        }
        if (after != null || outdatedCursor == null) {
            return after == null || query.positionOrder().compare(sortKey, after) > 0;
        }
        byte[] cursor = Cursors.of(sortKey);
        if (Cursors.areComparable(outdatedCursor, cursor)) {
            return query.positionOrder().compare(cursor, outdatedCursor) > 0;
        }
        if (Arrays.equals(row.key(), Cursors.keyOfAbbreviated(outdatedCursor))) {
            return false;
        }
        throw Cursors.outdated();
    }

    /** Visits the rows that the pass has selected, if there is one. Returns whether the step can go on. */
    private boolean endPass(Visitor visitor) {
        Pass ending = pass;
        if (ending == null) {
            return true;
        }
        ending.hasReadGroup = true;
        boolean goesOn = true;
        while (goesOn && !ending.sortKeys.positions().isEmpty()) {
            after = ending.sortKeys.removeFirst();
            goesOn = visitIfUnchanged(after, visitor) && stepBytes < CandidateScan.STEP_BYTES;
        }
        if (ending.sortKeys.positions().isEmpty()) {
            pass = null;
            if (!ending.sortKeys.isComplete()) {
                byPosition.after = positionBefore(ending.group);
                return false;
            }
            finishedGroup = ending.group;
            after = null;
        }
        if (!goesOn) {
            // The row that showed the end of the group has yet to be visited.
            byPosition.after = ending.lastPosition;
        }
        return goesOn;
    }

    private boolean visitIfUnchanged(byte[] sortKey, Visitor visitor) {
        Row row = byPosition.rows.get(new RowKey(Cursors.keyOfSortKey(sortKey)));
        stepBytes += row == null ? 0 : row.heapBytes();
        return row == null
                || !query.filter().matches(row)
                || !Arrays.equals(query.sortKeyOf(row), sortKey)
                || visitor.visit(row, Cursors.of(sortKey));
    }

    /** Returns a position just before the group. Any rows between the two fail {@link #isUnread}. */
    private byte[] positionBefore(byte[] group) {
        if (query.descending()) {
            return Objects.requireNonNull(KeyRange.ALL.withPrefix(group).end());
        }
        byte[] position = Arrays.copyOf(group, group.length + 1);
        position[group.length - 1]--;
        position[group.length] = -1;
        return position;
    }

    private static boolean isTruncated(byte[] position) {
        return ValueEncoding.exceeds(position, ValueEncoding.MAX_INDEXED_BYTES);
    }

    private static byte[] groupOf(byte[] position) {
        return Arrays.copyOf(position, ValueEncoding.MAX_INDEXED_BYTES);
    }

    private static boolean isIn(byte[] group, byte[] position) {
        return position.length >= group.length && Arrays.equals(group, 0, group.length, position, 0, group.length);
    }

    /** Without room for its page, a query takes more passes. One query at a time may overdraw the pool for its values. */
    private synchronized void reserveMemory() {
        releaseMemory();
        if (closed || keptBytes() == 0) {
            return;
        }
        memory = pool.tryReserve(keptBytes());
        if (memory == null) {
            if (pass != null) {
                pass.sortKeys.trimTo(MIN_BYTES / 2);
            }
            if (keptBytes() > MIN_BYTES && pool.usedBytes() > pool.capacity()) {
                throw QueryUnavailableException.noMemory();
            }
            memory = pool.charge(keptBytes());
        }
    }

    private long keptBytes() {
        return (pass == null ? 0 : pass.sortKeys.bytes()) + (after == null ? 0 : after.length);
    }

    private synchronized void releaseMemory() {
        if (memory != null) {
            memory.close();
            memory = null;
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        releaseMemory();
        byPosition.close();
    }
}
