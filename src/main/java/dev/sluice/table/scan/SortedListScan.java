package dev.sluice.table.scan;

import dev.sluice.runtime.MemoryPool;
import dev.sluice.table.query.FieldPath;
import dev.sluice.table.query.Query;
import dev.sluice.table.rows.TableRows;
import java.util.Collections;
import java.util.List;

/** Follows positions that were collected from an index and sorted when the query began. */
final class SortedListScan extends CandidateScan {
    private static final int STEP_POSITIONS = 512;

    private final List<byte[]> positions;
    private final MemoryPool.Reservation memory;

    SortedListScan(
            TableRows rows, Query query, FieldPath index, List<byte[]> positions, MemoryPool.Reservation memory) {
        super(rows, query, index);
        this.positions = positions;
        this.memory = memory;
    }

    @Override
    Candidates nextCandidates() {
        int found = after == null ? -1 : Collections.binarySearch(positions, after, query.positionOrder());
        int start = Math.abs(found + 1);
        int end = Math.min(positions.size(), start + STEP_POSITIONS);
        return new Candidates(positions.subList(start, end), end == positions.size());
    }

    @Override
    public void close() {
        memory.close();
    }
}
