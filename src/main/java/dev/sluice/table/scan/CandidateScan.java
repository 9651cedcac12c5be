package dev.sluice.table.scan;

import dev.sluice.store.state.Row;
import dev.sluice.store.state.RowKey;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Query;
import dev.sluice.table.rows.TableRows;
import java.util.Arrays;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/**
 * Runs a query by reading the rows at the positions that an index proposes, and checking each against the whole query.
 */
abstract sealed class CandidateScan implements QueryScan permits IndexScan, SortedListScan {
    /** Bounds the time of a step if the rows are large. */
    static final long STEP_BYTES = 4 << 20;

    final TableRows rows;
    final Query query;
    private final FieldPath index;

    /** The last position that has been checked, or null before the first. */
    byte @Nullable [] after;

    CandidateScan(TableRows rows, Query query, FieldPath index) {
        this.rows = rows;
        this.query = query;
        this.index = index;
        this.after = query.after();
    }

    /** Positions in the query's order, and whether they are the last ones. */
    record Candidates(Collection<byte[]> positions, boolean areLast) {}

    /** Returns some positions that follow {@link #after}, with none left out between them. */
    abstract Candidates nextCandidates();

    @Override
    public FieldPath index() {
        return index;
    }

    @Override
    public boolean step(Visitor visitor) {
        boolean hasMore = visit(nextCandidates(), visitor);
        rows.checkNotDeleted();
        return hasMore;
    }

    private boolean visit(Candidates candidates, Visitor visitor) {
        long bytes = 0;
        for (byte[] position : candidates.positions) {
            after = position;
            byte[] key = query.keyAt(position);
            Row row = query.keys().contains(key) ? rows.get(new RowKey(key)) : null;
            if (row == null) {
                continue;
            }
            // An array has an entry for each element, and a changed row may still have its old entries.
            boolean isResult = query.filter().matches(row) && Arrays.equals(query.positionOf(row), position);
            bytes += row.heapBytes();
            if ((isResult && !visitor.visit(row, position)) || bytes >= STEP_BYTES) {
                return true;
            }
        }
        return !candidates.areLast;
    }
}
